#include "runtime/hotspot/classes.h"

#include <string.h>

#include "base/alloc.h"

#define PRIMARY_SUPERS 8
#define MOST_FIELDS 65536

/* Of a field's access flags. The second is HotSpot's own, up to JDK 20. */
#define ACCESS_STATIC 0x8
#define ACCESS_VOLATILE 0x40
#define ACCESS_GENERIC 0x800

static const struct primitive {
	char letter;
	uint8_t size;
	const char *name;
} primitives[] = {
	{ 'B', 1, "byte" },  { 'Z', 1, "boolean" }, { 'C', 2, "char" }, { 'S', 2, "short" },
	{ 'F', 4, "float" }, { 'I', 4, "int" },	    { 'J', 8, "long" }, { 'D', 8, "double" },
};

static const struct primitive *primitive_of(char letter)
{
	for (size_t i = 0; i < ARRAY_SIZE(primitives); i++)
		if (primitives[i].letter == letter)
			return &primitives[i];
	return NULL;
}

static void symbol_text(const struct jvm *jvm, uint64_t symbol, char text[NAME_SIZE])
{
	size_t length = MIN(get_member(jvm, symbol, SYMBOL_LENGTH), NAME_SIZE - 1);

	memory_read(jvm->memory, symbol + row_value(jvm, SYMBOL_BODY), text, length);
	text[length] = '\0';
}

void pool_text(const struct jvm *jvm, uint64_t pool, uint32_t index, char text[NAME_SIZE])
{
	uint64_t entry = pool + row_value(jvm, POOL_SIZE) + index * sizeof(uint64_t);
	bool valid = index && index < get_member(jvm, pool, POOL_LENGTH);

	symbol_text(jvm, valid ? memory_word(jvm->memory, entry) & ~1ULL : 0, text);
}

static bool is_named(const struct jvm *jvm, uint64_t klass, const char *wanted)
{
	char name[NAME_SIZE];

	symbol_text(jvm, get_member(jvm, klass, KLASS_NAME), name);
	return !strcmp(name, wanted);
}

/* Its first supertype is Object, and it is among its own unless it is an interface or deep. */
bool is_klass(const struct jvm *jvm, uint64_t address)
{
	uint64_t check = get_member(jvm, address, KLASS_CHECK_OFFSET);
	bool primary =
		check - row_value(jvm, KLASS_PRIMARY_SUPERS) < PRIMARY_SUPERS * sizeof(uint64_t);

	if (address % sizeof(uint64_t) || !check ||
	    (primary ? memory_word(jvm->memory, address + check) != address
		     : check != row_value(jvm, KLASS_SUPER_CACHE)))
		return false;
	return is_named(jvm, get_member(jvm, address, KLASS_PRIMARY_SUPERS), "java/lang/Object");
}

bool is_mirror_klass(const struct jvm *jvm, uint64_t klass)
{
	return is_named(jvm, klass, "java/lang/Class");
}

/* From "[[J" or "Lcom/shop/Stats;". A hidden class's name ends in an address, which is left out. */
static void spell_signature(const char *signature, char name[NAME_SIZE])
{
	size_t dimensions = strspn(signature, "[");
	const char *base = signature + dimensions;
	const struct primitive *primitive = primitive_of(*base);

	name[0] = '\0';
	if (primitive)
		snprintf(name, NAME_SIZE, "%s", primitive->name);
	else if (*base == 'L')
		snprintf(name, NAME_SIZE, "%.*s", (int)strcspn(base + 1, ";+"), base + 1);
	for (char *slash = name; (slash = strchr(slash, '/'));)
		*slash = '.';
	for (size_t end = strlen(name); end && dimensions-- && end + 2 < NAME_SIZE; end += 2)
		memcpy(name + end, "[]", sizeof("[]"));
}

void klass_name(const struct jvm *jvm, uint64_t klass, char name[NAME_SIZE])
{
	char signature[1 + NAME_SIZE] = "L";

	symbol_text(jvm, get_member(jvm, klass, KLASS_NAME), signature + 1);
	spell_signature(signature + (signature[1] == '['), name);
}

void klass_file(const struct jvm *jvm, uint64_t klass, char path[NAME_SIZE])
{
	uint64_t pool = get_member(jvm, klass, KLASS_POOL);
	char file[NAME_SIZE];

	symbol_text(jvm, get_member(jvm, klass, KLASS_NAME), path);
	pool_text(jvm, pool, get_member(jvm, pool, POOL_SOURCE_FILE), file);

	size_t package = file[0] ? basename(path) - path : 0;

	memccpy(path + package, file, '\0', NAME_SIZE - package);
	path[NAME_SIZE - 1] = '\0';
}

struct declared_field {
	uint32_t name, signature; /* in the pool; or if `injected`, among the JVM's own symbols */
	uint32_t offset, access;
	bool injected;
};

struct field_list {
	const struct jvm *jvm;
	uint64_t pool;
	bool statics;
	struct runtime_member common; /* what all of its fields have */
	struct runtime_type *type;
};

static void field_text(const struct field_list *list, const struct declared_field *field,
		       uint32_t index, char text[NAME_SIZE])
{
	const struct jvm *jvm = list->jvm;
	uint64_t own = row_value(jvm, VM_SYMBOLS) + index * sizeof(uint64_t);

	if (field->injected)
		symbol_text(jvm, memory_word(jvm->memory, own), text);
	else
		pool_text(jvm, list->pool, index, text);
}

static bool add_field(struct field_list *list, const struct declared_field *field)
{
	struct runtime_type *type = list->type;
	struct runtime_member member = list->common;
	char name[NAME_SIZE], signature[NAME_SIZE], spelled[NAME_SIZE];

	if (!(field->access & ACCESS_STATIC) == list->statics)
		return true;
	field_text(list, field, field->name, name);
	field_text(list, field, field->signature, signature);
	spell_signature(signature, spelled);

	const struct primitive *primitive = primitive_of(signature[0]);
	uint32_t reference_size = get_static(list->jvm, NARROW_OOPS) ? 4 : 8;

	member.offset = field->offset;
	member.size = primitive ? primitive->size : reference_size;
	member.flags |= field->injected ? PART_INTERNAL : 0;
	member.name = answer_text_add(&type->text, "%s", name);
	member.type = answer_text_add(&type->text, "%s%s",
				      field->access & ACCESS_VOLATILE ? "volatile " : "", spelled);
	if (!member.name || !spelled[0] || type->member_count == MOST_RUNTIME_MEMBERS)
		return false;
	type->members[type->member_count++] = member;
	return true;
}

/* Six 16-bit numbers for each field. After them all comes one more for each that is generic. */
static bool read_field_array(struct field_list *list, uint64_t array)
{
	const struct jvm *jvm = list->jvm;
	uint64_t at = array + row_value(jvm, ARRAY_DATA);
	int64_t left = MIN(get_member(jvm, array, ARRAY_LENGTH), MOST_FIELDS);
	struct {
		uint16_t access, name, signature, initial_value, low, high;
	} entry;
	const int slots = sizeof(entry) / sizeof(uint16_t);

	if (row_value(jvm, FIELD_SLOTS) != (uint64_t)slots || !has_row(jvm, FIELD_TAG_SIZE) ||
	    !has_row(jvm, FIELD_INTERNAL))
		return false;
	for (; left >= slots; left -= slots + !!(entry.access & ACCESS_GENERIC)) {
		memory_read(jvm->memory, at, &entry, sizeof(entry));
		at += sizeof(entry);

		struct declared_field field = {
			.name = entry.name,
			.signature = entry.signature,
			.offset = ((uint32_t)entry.high << 16 | entry.low) >>
				  row_value(jvm, FIELD_TAG_SIZE) % 32,
			.access = entry.access,
			.injected = entry.access & row_value(jvm, FIELD_INTERNAL),
		};

		if (!add_field(list, &field))
			return false;
	}
	return true;
}

static bool has_flag(const struct jvm *jvm, uint32_t flags, enum row bit)
{
	return flags >> row_value(jvm, bit) % 32 & 1;
}

/* The stream must end where its array does, or else its format is not the one that we know. */
static bool read_field_stream(struct field_list *list, uint64_t array)
{
	static const enum row extras[] = { FIELD_INITIALIZED, FIELD_GENERIC, FIELD_CONTENDED };
	const struct jvm *jvm = list->jvm;
	uint64_t at = array + row_value(jvm, ARRAY_DATA);
	uint64_t end = at + get_member(jvm, array, ARRAY_LENGTH), count = next_number(jvm, &at);
	uint32_t before = list->type->member_count;
	bool complete = true;

	count += next_number(jvm, &at);
	for (count = MIN(count, MOST_FIELDS); count && at < end; count--) {
		struct declared_field field = { .name = next_number(jvm, &at) };

		field.signature = next_number(jvm, &at);
		field.offset = next_number(jvm, &at);
		field.access = next_number(jvm, &at);

		uint32_t flags = next_number(jvm, &at);

		field.injected = has_flag(jvm, flags, FIELD_INJECTED);
		for (size_t i = 0; i < ARRAY_SIZE(extras); i++)
			if (has_flag(jvm, flags, extras[i]))
				next_number(jvm, &at);
		complete = complete && add_field(list, &field);
	}
	/* A zero byte may end it. */
	if (!count && end - at <= 1)
		return complete;
	list->type->member_count = before;
	return false;
}

bool add_fields(const struct jvm *jvm, uint64_t klass, bool statics, struct runtime_type *type)
{
	struct field_list list = { jvm, get_member(jvm, klass, KLASS_POOL), statics, .type = type };
	char text[NAME_SIZE];

	klass_name(jvm, klass, text);
	list.common.owner = answer_text_add(&type->text, "%s", text);
	klass_file(jvm, klass, text);
	list.common.file = answer_text_add(&type->text, "%s", text);
	if (!has_feature(jvm, FIELDS) || !list.common.owner)
		return false;
	if (has_row(jvm, FIELD_STREAM) && has_row(jvm, FIELD_INJECTED))
		return read_field_stream(&list, get_member(jvm, klass, FIELD_STREAM));
	return has_row(jvm, FIELD_ARRAY) &&
	       read_field_array(&list, get_member(jvm, klass, FIELD_ARRAY));
}
