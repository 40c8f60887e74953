/* HotSpot, the JVM of OpenJDK. docs/java.md says what is named, and how. */
#include <string.h>

#include "base/sentence.h"
#include "base/text.h"
#include "runtime/hotspot/code.h"
#include "runtime/hotspot/data.h"

static bool is_in(const char *path, const struct binary *binary)
{
	(void)binary;
	return starts_with(basename(path), "libjvm.so");
}

/* The others move objects while the program runs, so that an address never has one meaning. */
static bool stops_to_move(const struct jvm *jvm)
{
	return get_static(jvm, USE_G1) || get_static(jvm, USE_PARALLEL) ||
	       get_static(jvm, USE_SERIAL);
}

static void describe_heap(struct jvm *jvm)
{
	uint64_t heap = get_static(jvm, COLLECTED_HEAP);
	uint64_t region = heap + row_value(jvm, HEAP_RESERVED);
	uint64_t start = get_member(jvm, region, REGION_START);
	uint64_t cards = get_member(jvm, get_static(jvm, BARRIER_SET), CARD_TABLE);

	jvm->state.facts = (struct runtime_facts){
		.heap_start = start,
		.heap_end = start + get_member(jvm, region, REGION_WORDS) * sizeof(uint64_t),
		.collections = heap + row_value(jvm, HEAP_COLLECTIONS),
		.collecting = heap + row_value(jvm, HEAP_COLLECTING),
		.reference_base = get_static(jvm, OOP_BASE),
		.reference_shift = get_static(jvm, OOP_SHIFT),
	};
	if (has_feature(jvm, CARDS)) {
		jvm->state.cards = get_member(jvm, cards, CARD_BYTES);
		jvm->state.card_count = get_member(jvm, cards, CARD_COUNT);
	}
}

/* A row that only some releases have is missed if none of its alternatives is there either. */
static char *missing_row(struct jvm *jvm)
{
	if (get_static(jvm, COMPACT_HEADERS) && !has_row(jvm, MARK_KLASS_SHIFT)) {
		jvm->state.missing |= 1U << HEAP;
		return xstrdup("markWord::klass_shift");
	}
	if (!has_row(jvm, FIELD_STREAM) && !has_row(jvm, FIELD_ARRAY))
		return xstrdup("InstanceKlass::_fieldinfo_stream");
	return first_missing_row(jvm);
}

static void open_jvm(struct memory *memory, const uint64_t *symbols,
		     struct runtime_opening *opening)
{
	struct jvm jvm = { .memory = memory };
	struct sentence missing = {};

	/* That offset is worked out once the flags, the heap and the first classes are settled. */
	if (!read_tables(&jvm, symbols) ||
	    (has_row(&jvm, MIRROR_KLASS) && !get_static(&jvm, MIRROR_KLASS)))
		return;
	read_flags(&jvm);

	autofree char *row = missing_row(&jvm);

	if (row)
		sentence_add(&missing,
			     "Its JVM, of JDK %lu, does not describe %s as JDK 17, 21 and 25 do. ",
			     get_static(&jvm, VERSION), row);
	if (has_feature(&jvm, HEAP) && stops_to_move(&jvm))
		describe_heap(&jvm);
	else if (has_feature(&jvm, HEAP))
		sentence_add(
			&missing,
			"Objects and monitors are named only under the G1, Parallel and Serial collectors: try -XX:+UseG1GC. ");

	autofree char *text = sentence_finish(&missing);

	snprintf(opening->missing, sizeof(opening->missing), "%.*s", (int)MAX(strlen(text), 1) - 1,
		 text);
	opening->ready = true;
	opening->names_code = has_feature(&jvm, CODE) && has_feature(&jvm, METHODS);
	opening->facts = jvm.state.facts;
	opening->facts.snapshots = has_feature(&jvm, CLASSES);
	memcpy(&opening->state, &jvm.state, sizeof(jvm.state));
}

static struct jvm jvm_of(const struct runtime_state *state, struct memory *memory)
{
	struct jvm jvm = { .memory = memory };

	memcpy(&jvm.state, state, sizeof(jvm.state));
	return jvm;
}

static void find_code(const struct runtime_state *state, struct memory *memory, uint64_t address,
		      struct runtime_code *code)
{
	struct jvm jvm = jvm_of(state, memory);

	jvm_code(&jvm, address, code);
}

static void find_method(const struct runtime_state *state, struct memory *memory, uint64_t method,
			struct runtime_code *code)
{
	struct jvm jvm = jvm_of(state, memory);

	jvm_method(&jvm, method, code);
}

static void find_object(const struct runtime_state *state, struct memory *memory,
			const struct snapshot *snapshot, struct runtime_object *object)
{
	struct jvm jvm = jvm_of(state, memory);

	jvm_object(&jvm, snapshot, object);
}

static void find_type(const struct runtime_state *state, struct memory *memory, uint64_t id,
		      struct runtime_type *type)
{
	struct jvm jvm = jvm_of(state, memory);

	jvm_type(&jvm, id, type);
}

const struct runtime hotspot_runtime = {
	.is_in = is_in,
	.open = open_jvm,
	.code = find_code,
	.method = find_method,
	.object = find_object,
	.type = find_type,
	.name = "Java",
	.language = LANGUAGE_JAVA,
	.symbols = { TABLE_SYMBOLS },
};
