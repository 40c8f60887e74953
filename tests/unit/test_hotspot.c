/* The HotSpot parser, on the memory of a real JVM that waits for input: as it is, and damaged. */
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/text.h"
#include "runtime/hotspot/headers.h"
#include "runtime/instances.h"
#include "unit/unit.h"

#define JAVA "/usr/lib/jvm/java-17-openjdk-amd64/bin/java"
#define MOST_OBJECTS 3000

struct heap_object {
	uint64_t start, size;
};

static struct {
	pid_t pid;
	int input;
	struct instances instances;
	struct instance *instance;
	struct jvm jvm;
	VEC(struct heap_object) objects; /* the first of the heap, by a walk from its start */
	VEC(uint64_t) code;		 /* addresses in the code cache */
} live;

/* What the next pages that are fetched suffer. */
static struct {
	uint64_t seed;
	unsigned int words; /* in each page */
	const char *lost_name;
	unsigned int fetches;
} damage;

static bool fetch(struct memory *memory, uint64_t address, uint8_t bytes[MEMORY_PAGE])
{
	if (damage.fetches++ >= MOST_FETCHES ||
	    !remote_read(&live.instance->remote, address, bytes, MEMORY_PAGE))
		return false;
	for (unsigned int i = 0; i < damage.words; i++) {
		uint64_t values[] = { 0, -1ULL, random_next(&damage.seed), address,
				      random_below(&damage.seed, 300) };

		memcpy(bytes + random_below(&damage.seed, MEMORY_PAGE / 8) * 8,
		       &values[random_below(&damage.seed, ARRAY_SIZE(values))],
		       1 << random_below(&damage.seed, 4));
	}
	for (uint8_t *name; damage.lost_name && (name = memmem(bytes, MEMORY_PAGE, damage.lost_name,
							       strlen(damage.lost_name) + 1));)
		*name = '?';
	return true;
}

static struct memory *fresh_memory(uint64_t seed, unsigned int words, const char *lost_name)
{
	static struct memory memory;

	memory_deinit(&memory);
	memory_init(&memory, fetch);
	damage = (typeof(damage)){ seed, words, lost_name, 0 };
	return live.jvm.memory = &memory;
}

static void publish(struct instances *instances, uint32_t pid, const struct runtime_facts *facts)
{
}

static void walk_heap(void)
{
	struct memory *memory = fresh_memory(0, 0, NULL);
	uint8_t bytes[sizeof(((struct far_header *)0)->bytes)];
	struct header header;

	live.objects.count = 0;
	for (uint64_t at = live.instance->facts.heap_start;
	     live.objects.count < MOST_OBJECTS && memory_read(memory, at, bytes, sizeof(bytes)) &&
	     parse_header(&live.jvm, bytes, sizeof(bytes), &header);
	     at += header.size)
		vec_push(&live.objects, (struct heap_object){ at, header.size });
}

/* The first of each code heap is in use. */
static void list_code(void)
{
	struct memory *memory = fresh_memory(0, 0, NULL);
	uint64_t heaps = get_static(&live.jvm, CODE_HEAPS);

	for (uint64_t i = 0; i < get_member(&live.jvm, heaps, LIST_LENGTH); i++) {
		uint64_t heap =
			memory_word(memory, get_member(&live.jvm, heaps, LIST_DATA) + 8 * i);
		uint64_t low =
			get_member(&live.jvm, heap + row_value(&live.jvm, CODE_MEMORY), SPACE_LOW);

		for (uint64_t at = 0; at < 400000; at += 397)
			vec_push(&live.code, low + at);
	}
}

/* `jar t` waits for an archive. Without TLABs and collections, its objects lie end to end. */
static int start_jvm(void **state)
{
	char *arguments[] = { JAVA,
			      "-XX:+UseSerialGC",
			      "-XX:-UseTLAB",
			      "-Xmn64m",
			      "-Xbatch",
			      "-XX:-UsePerfData",
			      "-m",
			      "jdk.jartool/sun.tools.jar.Main",
			      "t",
			      NULL };
	posix_spawn_file_actions_t actions;
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
	posix_spawn_file_actions_addclose(&actions, ends[1]);
	assert_int_equal(posix_spawn(&live.pid, JAVA, &actions, NULL, arguments, environ), 0);
	posix_spawn_file_actions_destroy(&actions);
	/* It has started once it has read this byte. */
	live.input = ends[1];
	assert_int_equal(write(live.input, "P", 1), 1);
	for (int unread = 1; unread && !waitpid(live.pid, NULL, WNOHANG); usleep(10000))
		ioctl(ends[0], FIONREAD, &unread);
	close(ends[0]);

	live.instances = (struct instances){
		.machine = machine_create(&(struct machine_options){ .live = true }),
		.publish = publish,
	};
	assert_int_equal(machine_scan(live.instances.machine, live.pid, now_ns()), 0);
	live.instance = instances_meet(&live.instances, live.pid, now_ns());
	assert_non_null(live.instance);
	assert_null(live.instance->missing);
	memcpy(&live.jvm.state, &live.instance->remote.state, sizeof(live.jvm.state));
	walk_heap();
	assert_int_equal(live.objects.count, MOST_OBJECTS);
	list_code();
	return 0;
}

static int stop_jvm(void **state)
{
	kill(live.pid, SIGKILL);
	waitpid(live.pid, NULL, 0);
	instances_deinit(&live.instances);
	machine_destroy(live.instances.machine);
	return 0;
}

/* As BPF would take it, but with nothing in the registers. */
static struct snapshot snapshot_at(uint64_t address)
{
	struct snapshot snapshot = { .address = address, .epoch = 1, .kind = ACCESS_LOAD };

	for (size_t at = 0; at < SNAPSHOT_WINDOW; at += MAX_LINE_SIZE)
		remote_read(&live.instance->remote, window_start(&snapshot) + at,
			    snapshot.window + at, MAX_LINE_SIZE);
	return snapshot;
}

static void put_in_register(struct snapshot *snapshot, uint64_t start)
{
	const struct runtime_facts *facts = &live.instance->facts;
	struct far_header *far = snapshot->headers;

	snapshot->registers[3] = (start - facts->reference_base) >> facts->reference_shift;
	if (start < window_start(snapshot) &&
	    remote_read(&live.instance->remote, start, far->bytes, sizeof(far->bytes)))
		far->address = start;
}

static struct runtime_object object_in(const struct runtime_state *state,
				       const struct snapshot *snapshot)
{
	struct runtime_object object = {};

	hotspot_runtime.object(state, live.jvm.memory, snapshot, &object);
	return object;
}

static void an_access_is_placed_in_its_own_object_or_in_none(void **state)
{
	const struct runtime_state *jvm = &live.instance->remote.state;
	uint64_t seed = 1, unaided = 0;

	fresh_memory(0, 0, NULL);
	vec_for_each(truth, &live.objects) {
		struct snapshot snapshot =
			snapshot_at(truth->start + random_below(&seed, truth->size));
		struct runtime_object found = object_in(jvm, &snapshot);

		assert_true(!found.type || found.start == truth->start);
		unaided += found.type != 0;
		put_in_register(&snapshot, truth->start);
		found = object_in(jvm, &snapshot);
		assert_int_equal(found.start, truth->start);
		assert_int_equal(found.size, truth->size);
	}
	assert_true(unaided > live.objects.count * 9 / 10);
}

static void a_header_among_an_arrays_values_misleads_nobody(void **state)
{
	const struct runtime_state *jvm = &live.instance->remote.state;
	int tried = 0;

	fresh_memory(0, 0, NULL);
	vec_for_each(array, &live.objects) {
		if (array->size < 96 || array == live.objects.items || array[-1].size > 32)
			continue;

		struct snapshot snapshot = snapshot_at(array->start + 48);
		uint8_t *start = snapshot.window + (array->start - window_start(&snapshot));

		memcpy(start + 40, start - array[-1].size, 16);

		struct runtime_object found = object_in(jvm, &snapshot);

		assert_true(!found.type || found.start == array->start);
		put_in_register(&snapshot, array->start);
		assert_int_equal(object_in(jvm, &snapshot).start, array->start);
		tried++;
	}
	assert_true(tried >= 5);
}

static bool has_member(const struct runtime_type *type, const char *name, const char *spelled,
		       uint32_t offset)
{
	for (const struct runtime_member *member = type->members;
	     member < type->members + type->member_count; member++)
		if (!strcmp(answer_text_at(&type->text, member->name), name))
			return member->offset == offset &&
			       !strcmp(answer_text_at(&type->text, member->type), spelled);
	return false;
}

static void the_worker_gives_the_layouts_of_classes(void **state)
{
	struct remote *remote = &live.instance->remote;
	int strings = 0, arrays = 0, mirrors = 0;

	for (size_t i = 0; i < live.objects.count; i += 7) {
		struct snapshot snapshot = snapshot_at(live.objects.items[i].start);

		put_in_register(&snapshot, snapshot.address);

		autofree struct runtime_type *type =
			remote_type(remote, 0, remote_object(remote, &snapshot).type);

		assert_non_null(type);

		const char *name = answer_text_at(&type->text, type->name);

		if (!strcmp(name, "java.lang.String")) {
			assert_true(has_member(type, "hash", "int", 12) && type->complete);
			assert_true(has_member(type, "value", "byte[]", 20));
			strings++;
		}
		arrays += !strcmp(name, "byte[]") && type->elements_start == 16 &&
			  type->element_size == 1;
		mirrors += strstr(name, ".class") && type->flags & PART_STATICS;
	}
	assert_true(strings && arrays && mirrors);
}

static void the_worker_names_methods_stubs_and_the_interpreter(void **state)
{
	int methods = 0, lines = 0, stubs = 0, bytecodes = 0;

	vec_for_each(address, &live.code) {
		autofree struct runtime_code *code =
			remote_code(&live.instance->remote, 0, *address, false);

		if (!code)
			continue;

		const struct runtime_frame *frame = &code->frames[code->frame_count - 1];
		const char *name = answer_text_at(&code->text, frame->function);

		if (starts_with(name, "JVM stub: ") || starts_with(name, "Interpreter: ")) {
			stubs += name[0] == 'J';
			bytecodes += code->method_slot == -24;
			continue;
		}
		assert_true(is_jdk_name(name));
		methods++;
		lines += frame->line && code->approximate &&
			 starts_with(name, "java.lang.String.") &&
			 !strcmp(answer_text_at(&code->text, frame->file), "java/lang/String.java");
	}
	assert_true(methods && lines && stubs && bytecodes);
}

static void each_feature_fails_alone(void **state)
{
	static const char *const rows[] = { "_segmap", "_total_collections" };

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct runtime_opening opening = {};
		autofree struct runtime_code *code = xcalloc(1, sizeof(*code));

		hotspot_runtime.open(fresh_memory(0, 0, rows[i]), live.instance->symbols, &opening);
		hotspot_runtime.code(&opening.state, live.jvm.memory, live.code.items[1], code);
		assert_true(opening.ready);
		assert_non_null(strstr(opening.missing, rows[i]));
		assert_int_equal(code->frame_count != 0, i == 1);
		assert_int_equal(opening.facts.heap_end != 0, i == 0);
	}
}

static void ask_everything(const struct runtime_state *jvm, struct memory *memory, uint64_t *seed)
{
	autofree struct runtime_code *code = xcalloc(2, sizeof(*code));
	autofree struct runtime_type *type = xcalloc(1, sizeof(*type));
	const struct heap_object *truth = &live.objects.items[random_below(seed, MOST_OBJECTS)];
	struct snapshot snapshot = snapshot_at(truth->start + random_below(seed, truth->size));

	snapshot.window[random_below(seed, SNAPSHOT_WINDOW)] = random_next(seed);
	put_in_register(&snapshot, truth->start);
	hotspot_runtime.code(jvm, memory, live.code.items[random_below(seed, live.code.count)],
			     code);

	uint64_t id = object_in(jvm, &snapshot).type;

	hotspot_runtime.type(jvm, memory, id ^ random_below(seed, 2) * random_below(seed, 8), type);
	/* Near a class, which is among the JVM's own data. */
	snapshot.epoch = 0;
	snapshot.address = (id << 16 >> 16) + random_below(seed, 1024);
	object_in(jvm, &snapshot);
	hotspot_runtime.method(jvm, memory, snapshot.address & -8, code + 1);
	assert_true(code->frame_count <= MOST_RUNTIME_FRAMES);
	assert_true(type->member_count <= MOST_RUNTIME_MEMBERS);
}

/* The sanitizers are the judges. */
static void damaged_memory_does_no_harm(void **state)
{
	for (uint64_t round = 0, seed = 2; round < 1500; round++) {
		struct runtime_opening opening = { .state = live.instance->remote.state };
		struct memory *memory = fresh_memory(round, 1 << round % 7, NULL);

		if (round % 100 == 0)
			hotspot_runtime.open(memory, live.instance->symbols, &opening);
		/* The tables themselves are the target's, so any row may have any value. */
		for (uint64_t i = 0; i < round % 4; i++)
			opening.state.words[random_below(&seed, ROW_COUNT)] =
				random_next(&seed) >> random_below(&seed, 64);
		ask_everything(&opening.state, memory, &seed);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_access_is_placed_in_its_own_object_or_in_none),
		cmocka_unit_test(a_header_among_an_arrays_values_misleads_nobody),
		cmocka_unit_test(the_worker_gives_the_layouts_of_classes),
		cmocka_unit_test(the_worker_names_methods_stubs_and_the_interpreter),
		cmocka_unit_test(each_feature_fails_alone),
		cmocka_unit_test(damaged_memory_does_no_harm),
	};

	return cmocka_run_group_tests(tests, start_jvm, stop_jvm);
}
