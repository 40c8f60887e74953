#include "runtime/hotspot/data.h"

#include <string.h>

#include "base/alloc.h"
#include "runtime/hotspot/classes.h"
#include "runtime/hotspot/headers.h"

#define LARGEST_STRUCTURE 512
#define LARGEST_PROFILE 16384
#define MOST_SUPERS 64

/* A type's id is a Klass's address, with one of these in its low bits. */
enum type_kind {
	KIND_OBJECT,
	KIND_STATICS,
	KIND_MONITOR,
	KIND_CLASS_MONITOR, /* that of a `static synchronized` method */
	KIND_KLASS,
	KIND_CARDS,
	KIND_PROFILE, /* a method's counters; like the cards, these have no Klass */
	KIND_MASK = 7,
};

/* Another class may take an unloaded one's place, so the top bits come from its name's address. */
#define ID_ADDRESS_BITS 48

static uint64_t type_id(const struct jvm *jvm, uint64_t klass, enum type_kind kind)
{
	uint64_t name = get_member(jvm, klass, KLASS_NAME) / sizeof(uint64_t);

	return klass >> ID_ADDRESS_BITS ? 0 : name << ID_ADDRESS_BITS | klass | kind;
}

/* The object's mark points to its monitor. Where a table holds the monitors, both have its hash. */
static uint64_t monitor_type(const struct jvm *jvm, uint64_t monitor)
{
	uint64_t handle = get_member(jvm, monitor, MONITOR_OBJECT);
	uint64_t object = memory_word(jvm->memory, handle), hashes = row_value(jvm, MARK_HASH);
	uint64_t bytes[sizeof(((struct far_header *)0)->bytes) / sizeof(uint64_t)];
	struct header header;

	if (!is_in_heap(&jvm->state.facts, object) || !hashes ||
	    !memory_read(jvm->memory, object, bytes, sizeof(bytes)) ||
	    (bytes[0] & MARK_LOCK_MASK) != MARK_MONITOR)
		return 0;

	uint64_t hash = (bytes[0] & hashes) >> __builtin_ctzll(hashes);

	if ((bytes[0] != (monitor | MARK_MONITOR) &&
	     (!hash || hash != get_member(jvm, monitor, MONITOR_HEADER))) ||
	    !parse_header(jvm, bytes, sizeof(bytes), &header))
		return 0;
	return header.mirrored ? type_id(jvm, header.mirrored, KIND_CLASS_MONITOR)
			       : type_id(jvm, header.klass, KIND_MONITOR);
}

/* It points to its method, which points back. */
static struct runtime_object find_profile(const struct jvm *jvm, uint64_t address)
{
	for (uint64_t offset = address % sizeof(uint64_t); offset < LARGEST_PROFILE;
	     offset += sizeof(uint64_t)) {
		uint64_t start = address - offset, size = get_member(jvm, start, PROFILE_SIZE);
		uint64_t method = get_member(jvm, start, PROFILE_METHOD);

		/* Most words fail the first tests, which need no other page. */
		if (size > offset && size <= LARGEST_PROFILE &&
		    !((size | method) % sizeof(uint64_t)) &&
		    get_member(jvm, method, METHOD_PROFILE) == start)
			return (struct runtime_object){ start, size, KIND_PROFILE };
	}
	return (struct runtime_object){};
}

/* These do not move, so they are read from the process itself. */
static struct runtime_object own_object(const struct jvm *jvm, uint64_t address)
{
	uint64_t klass_size = row_value(jvm, KLASS_SIZE), type;
	uint64_t monitor_size = has_feature(jvm, MONITORS) ? row_value(jvm, MONITOR_SIZE) : 0;

	if (address - jvm->state.cards < jvm->state.card_count)
		return (struct runtime_object){ jvm->state.cards, jvm->state.card_count,
						KIND_CARDS };
	for (uint64_t offset = address % sizeof(uint64_t); offset < LARGEST_STRUCTURE;
	     offset += sizeof(uint64_t)) {
		uint64_t start = address - offset;

		if (offset < klass_size && is_klass(jvm, start))
			return (struct runtime_object){ start, klass_size,
							type_id(jvm, start, KIND_KLASS) };
		if (offset < monitor_size && (type = monitor_type(jvm, start)))
			return (struct runtime_object){ start, monitor_size, type };
	}
	return has_feature(jvm, PROFILES) ? find_profile(jvm, address) : (struct runtime_object){};
}

void jvm_object(const struct jvm *jvm, const struct snapshot *snapshot,
		struct runtime_object *object)
{
	struct header header;

	if (!snapshot->epoch) {
		*object = own_object(jvm, snapshot->address);
	} else if ((object->start = find_heap_object(jvm, snapshot, &header))) {
		object->size = header.size;
		object->type = header.mirrored ? type_id(jvm, header.mirrored, KIND_STATICS)
					       : type_id(jvm, header.klass, KIND_OBJECT);
	}
}

static void add_own_member(struct runtime_type *type, uint32_t offset, uint32_t size,
			   const char *name)
{
	type->members[type->member_count++] = (struct runtime_member){
		.offset = offset,
		.size = size,
		.owner = type->name,
		.name = answer_text_add(&type->text, "%s", name),
		.flags = PART_INTERNAL,
	};
}

static void describe_array(const struct jvm *jvm, uint64_t layout, const char *name,
			   struct runtime_type *type)
{
	add_own_member(type, header_size(jvm), sizeof(uint32_t), "length");
	type->element_type =
		answer_text_add(&type->text, "%.*s", (int)MAX(strlen(name), 2) - 2, name);
	type->elements_start = array_header_size(layout);
	type->element_size = 1 << array_element_shift(layout);
	type->complete = true;
}

static void describe_object(const struct jvm *jvm, uint64_t klass, const char *name, bool statics,
			    struct runtime_type *type)
{
	uint64_t layout = get_member(jvm, klass, KLASS_LAYOUT);
	char file[NAME_SIZE];

	type->name = answer_text_add(&type->text, "%s%s", name, statics ? ".class" : "");
	type->flags = (is_jdk_name(name) || is_array_layout(layout) ? 0 : PART_RECORD) |
		      (statics ? PART_STATICS : 0);
	add_own_member(type, 0, header_size(jvm), HEADER_NAME);
	if (is_array_layout(layout)) {
		if (!statics)
			describe_array(jvm, layout, name, type);
		return;
	}
	klass_file(jvm, klass, file);
	type->file = answer_text_add(&type->text, "%s", file);
	/* The fields that a mirror has as a java.lang.Class are left to go by its name. */
	type->complete = add_fields(jvm, klass, statics, type) && !statics;
	for (int i = 0; !statics && (klass = get_member(jvm, klass, KLASS_SUPER)); i++) {
		if (i == MOST_SUPERS || !is_klass(jvm, klass)) {
			type->complete = false;
			return;
		}
		type->complete &= add_fields(jvm, klass, false, type);
	}
}

/* A check for an interface reads these, and up to JDK 22 writes the cache whenever it misses. */
static void describe_klass(const struct jvm *jvm, const char *name, struct runtime_type *type)
{
	type->name = answer_text_add(&type->text, "%s." CLASS_DATA_NAME, name);
	add_own_member(type, row_value(jvm, KLASS_SUPER_CACHE), sizeof(uint64_t),
		       "<secondary supertype cache>");
	if (has_row(jvm, KLASS_SECONDARY_SUPERS))
		add_own_member(type, row_value(jvm, KLASS_SECONDARY_SUPERS), sizeof(uint64_t),
			       "<secondary supertypes>");
	for (uint32_t i = 0; i < type->member_count; i++)
		type->members[i].owner = answer_text_add(&type->text, "%s", name);
}

void jvm_type(const struct jvm *jvm, uint64_t id, struct runtime_type *type)
{
	uint64_t klass = id % (1ULL << ID_ADDRESS_BITS) & ~(uint64_t)KIND_MASK;
	enum type_kind kind = id & KIND_MASK;
	char name[NAME_SIZE];

	type->flags = PART_INTERNAL;
	if (kind == KIND_CARDS) {
		type->name = answer_text_add(&type->text, CARD_TABLE_NAME);
		type->element_size = 1;
		return;
	}
	if (kind == KIND_PROFILE) {
		type->name = answer_text_add(&type->text, PROFILE_NAME);
		return;
	}
	klass_name(jvm, klass, name);
	if (!is_klass(jvm, klass) || type_id(jvm, klass, kind) != id || !name[0])
		return;
	if (kind == KIND_KLASS) {
		describe_klass(jvm, name, type);
	} else if (kind == KIND_MONITOR || kind == KIND_CLASS_MONITOR) {
		type->name = answer_text_add(&type->text, "%s%s." MONITOR_NAME, name,
					     kind == KIND_MONITOR ? "" : ".class");
		type->flags |= PART_LOCK;
	} else {
		describe_object(jvm, klass, name, kind == KIND_STATICS, type);
	}
}
