/* scenes NAME FILE: saves a made-up profile, for the tests and the benchmark of the HTML report. */
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/suggest.h"
#include "profile/merge.h"
#include "profile/storage/file.h"
#include "profile/timeline.h"
#include "unit/builder.h"

#define HOSTILE \
	"</script><script>document.title='owned'</script><img src=x onerror=alert(1)>\"'&amp;\033[2J"

static uint32_t build_stack(struct profile *profile, uint64_t offset, const char *chain,
			    uint32_t caller)
{
	profile->info.contents |= CONTENT_CALLERS;
	return table_id(&profile->stacks, .code = build_code(profile, offset, chain),
			.caller = caller);
}

static void add_moment(struct profile *profile, uint32_t period, uint32_t line, uint64_t samples)
{
	table_id(&profile->timeline, .start_ns = profile->info.start_ns + period * 500 * NS_PER_MS,
		 .line = line, .duration_ms = 500, .samples = samples);
}

/* A falsely shared line is hot for two periods of four, then a truly shared one. */
static void scene_timer(struct profile *profile)
{
	build_profile(profile, "timer");
	uint32_t counters = build_false_sharing(profile, 0x5000, "counters", 1000);
	uint32_t lock = build_line(profile, 0x6000, "a_lock");
	uint32_t code = build_code(profile, 0x2210, "acquire /src/lock.c:12");
	uint32_t main_frame = build_stack(profile, 0x3010, "main /src/main.c:5", 0);

	for (uint32_t i = 0; i < 2; i++)
		build_access(profile, .line = lock, .code = code, .offset = 16, .size = 4,
			     .stack = build_stack(profile, 0x3110 + 0x100 * i,
						  i ? "flush /src/io.c:40" : "serve /src/io.c:20",
						  main_frame),
			     .tid = 101 + i, .cpu = i, .field = "a_lock.word", .samples = 600,
			     .handoffs = 550, .overlaps = 550);
	for (uint32_t period = 0; period < 4; period++) {
		add_moment(profile, period, 0, 1000);
		add_moment(profile, period, period < 2 ? counters : lock, period < 2 ? 1000 : 600);
	}
}

static void scene_nameless(struct profile *profile)
{
	build_profile(profile, "timer");
	uint32_t line = build_line(profile, 0x5000, NULL);
	uint32_t code = build_code(profile, 0x1112, "step /src/demo.c:75");

	for (uint32_t i = 0; i < 2; i++)
		build_access(profile, .line = line, .code = code, .offset = 8 * i, .tid = 101 + i,
			     .cpu = i, .samples = 1000, .handoffs = 900);
}

static void scene_spread(struct profile *profile)
{
	build_profile(profile, "timer");
	build_spread_site(profile);
}

/* Most of the group's samples are on lines that have no rows. */
static void scene_spread_wider(struct profile *profile)
{
	build_profile(profile, "timer");
	uint32_t site = build_spread_site(profile);

	profile->sites.rows[site].seen[SEEN_SAMPLES] += 200;
	profile->sites.rows[site].seen[SEEN_HANDOFFS] += 100;
	profile->sites.rows[site].seen[SEEN_SIMULTANEOUS] += 100;
	profile->info.fates[FATE_PRIVATE] += 200;
}

/* Both threads take each of `count` mutexes. Mostly `busiest` stalls: 0 is a load, 1 an rmw. */
static void add_locks(struct profile *profile, const char *array, uint32_t count, uint32_t busiest)
{
	uint32_t call =
		table_id(&profile->stacks,
			 .code = build_code(profile, 0x3310,
					    "item_get /src/items.c:120|lock /usr/include/mutex:9"));
	uint32_t codes[] = { build_code(profile, 0x7710, "pthread_mutex_lock /nptl/lock.c:80"),
			     build_code(profile, 0x7720, "pthread_mutex_lock /nptl/lock.c:93") };

	for (uint32_t i = 0; i < 4 * count; i++) {
		uint32_t lock = i / 4, writes = i / 2 % 2, samples = writes == busiest ? 6 : 4;
		autofree char *field = array ? xasprintf("%s[%u]", array, lock) : NULL;
		uint32_t id = build_access(
			profile, .line = build_line(profile, 0x80000 + lock * LINE_SIZE, array),
			.code = codes[writes], .stack = call, .offset = array ? 0 : lock % 8 * 8,
			.size = 4, .kind = writes ? ACCESS_RMW : ACCESS_LOAD, .tid = 101 + i % 2,
			.cpu = i % 2, .field = field, .samples = samples, .handoffs = 1,
			.overlaps = writes);
		uint64_t *seen = profile->accesses.rows[id].seen;

		seen[SEEN_MEETINGS] = seen[SEEN_COLLISIONS] = 3;
		seen[SEEN_RECHECKS] = 4;
		seen[SEEN_RECHECK_TAKEN] = 3;
	}
}

static void scene_locks(struct profile *profile)
{
	build_profile(profile, "timer");
	add_locks(profile, "item_locks", 253, 0);
}

/* Another run of that program, where the other instruction is the busiest. */
static void scene_locks_again(struct profile *profile)
{
	build_profile(profile, "timer");
	add_locks(profile, "item_locks", 240, 1);
}

static void scene_nameless_locks(struct profile *profile)
{
	build_profile(profile, "timer");
	add_locks(profile, NULL, 253, 0);
}

/* A group, between a line that is hotter and one that is cooler. */
static void scene_ranked(struct profile *profile)
{
	build_profile(profile, "timer");
	add_locks(profile, "item_locks", 40, 0);
	build_false_sharing(profile, 0x5000, "counters", 1000);
	build_false_sharing(profile, 0x6000, "backlog", 200);
	/* Any small function gets a caller, as a lock does. */
	table_for_each(id, &profile->accesses)
		profile->accesses.rows[id].stack = 1;
}

/* One object, which a collector has moved twice. */
static void scene_moved(struct profile *profile)
{
	build_profile(profile, "timer");
	for (uint32_t i = 0; i < 3; i++) {
		uint32_t line = build_false_sharing(profile, 0x5000 + 0x1000 * i,
						    "(struct session)", 400 + 100 * i);

		add_moment(profile, i, line, 800 + 200 * i);
	}
}

static void scene_stores(struct profile *profile)
{
	build_profile(profile, "timer");
	build_unsampled_stores(profile);
}

static void scene_empty(struct profile *profile)
{
	build_profile(profile, "timer");
	profile->info.fates[FATE_PRIVATE] = 4000;
}

static void scene_blind(struct profile *profile)
{
	scene_empty(profile);
	profile_add_caveat(profile, "one-cpu", true, "The target had one CPU.");
}

static void add_hardware_line(struct profile *profile, uint64_t address, const char *data,
			      uint32_t first_tid)
{
	uint32_t line = build_line(profile, address, data);
	uint32_t code = build_code(profile, 0x1112, "step /src/demo.c:75|bump /src/demo.c:55");

	for (uint32_t i = 0; i < 2; i++) {
		autofree char *field = xasprintf("%s.%s", data, i ? "second" : "first");

		build_access(profile, .line = line, .code = code, .offset = 8 * i, .field = field,
			     .tid = first_tid + i, .cpu = 8 * i, .samples = 300, .cycles = 200,
			     .mem_class = MEM_BIT(MEM_LOADS) | MEM_BIT(MEM_HITM_LOCAL + i));
	}
}

static void scene_hardware(struct profile *profile)
{
	build_profile(profile, "pebs");
	add_hardware_line(profile, 0x5000, "counters", 101);
}

/* Adds the next half second of a run, as --interval does. */
static void add_period(struct profile *profile, void (*build)(struct profile *period))
{
	cleanup(profile_deinit) struct profile period;

	build_profile(&period, "timer");
	period.info.contents |= CONTENT_CALLERS;
	period.info.start_ns += profile->info.duration_ns;
	period.info.duration_ns = period.info.sampled_ns = 500 * NS_PER_MS;
	build(&period);
	profile_add_timeline(&period);
	profile_merge(profile, &period, MATCH_IDENTITY);
}

static void period_of_line(struct profile *period)
{
	build_false_sharing(period, 0x5000, "counters", 1000);
}

/* More lines than a period keeps. */
static void period_of_group(struct profile *period)
{
	add_locks(period, "item_locks", 200, 0);
}

static void period_of_both(struct profile *period)
{
	period_of_line(period);
	period_of_group(period);
}

static void period_of_neither(struct profile *period)
{
	period->info.fates[FATE_PRIVATE] = 1000;
}

static void add_phases(struct profile *profile, uint32_t periods_each)
{
	void (*const phases[])(struct profile *) = { period_of_line, period_of_group,
						     period_of_neither, period_of_both };

	profile_init(profile);
	for (uint32_t i = 0; i < ARRAY_SIZE(phases) * periods_each; i++)
		add_period(profile, phases[i / periods_each]);
}

static void scene_phases(struct profile *profile)
{
	add_phases(profile, 1);
}

static void scene_long_run(struct profile *profile)
{
	add_phases(profile, 150);
}

/* 30 lines, each cooler than the last and with code of its own, and then three that hardly matter.
 */
static void scene_many(struct profile *profile)
{
	build_profile(profile, "timer");
	uint32_t main_frame = build_stack(profile, 0x3010, "main /src/main.c:5", 0);

	for (uint32_t i = 0; i < 33; i++) {
		autofree char *data = xasprintf("table_%u", i);
		autofree char *frames = xasprintf("update_%u /src/sharing.c:%u", i, 55 * (i + 1));
		autofree char *caller = xasprintf("handle_%u /src/serve.c:%u", i, 10 + i);
		uint32_t line = build_line(profile, 0x7f0000100000 + 0x1000UL * i, data);
		uint32_t samples = i < 30 ? 3000 - 50 * i : 130 - i;

		for (uint32_t side = 0; side < 2; side++) {
			autofree char *field = xasprintf("%s.%s_%u", data, side ? "out" : "in", i);

			build_access(profile, .line = line, .offset = 8 * side, .field = field,
				     .code = build_code(profile, 0x10010 + 0x100 * i, frames),
				     .stack = build_stack(profile, 0x20010 + 0x100 * i, caller,
							  main_frame),
				     .tid = 101 + side, .cpu = side, .samples = samples,
				     .handoffs = samples * 9 / 10);
		}
	}
}

#define LONG_TYPE "storage::ShardedCounters<std::atomic<unsigned long>, 16>"

/* 16 threads on two nodes, 32 accesses of which the last are hottest, and names as long as C++'s.
 */
static void scene_crowded(struct profile *profile)
{
	build_profile(profile, "pebs");
	uint32_t line = build_line(profile, 0x5000, "storage::request_statistics");

	profile->info.contents |= CONTENT_PATHS;
	for (uint32_t i = 0; i < 32; i++) {
		autofree char *field = xasprintf("storage::request_statistics.slots[%u]", i / 2);
		autofree char *frames = xasprintf(LONG_TYPE "::%s_%u /src/sharded_counters.h:%u",
						  i % 2 ? "increment" : "snapshot", i / 2, 100 + i);
		uint32_t code = build_code(profile, 0x1010 + 0x100 * i, frames);
		uint32_t served = i % 2 ? MEM_BIT(i < 16 ? MEM_HITM_LOCAL : MEM_HITM_REMOTE) : 0;
		uint32_t from = build_code(profile, 0x9010, "dispatch /src/serve.c:31");

		build_access(profile, .line = line, .code = code, .offset = i / 2 * 4, .size = 4,
			     .field = field, .tid = 101 + i / 2, .cpu = i / 2,
			     .samples = 10 + i * i, .cycles = i % 2 ? (i < 16 ? 150 : 400) : 10,
			     .mem_class = MEM_BIT(MEM_LOADS) | served);
		table_id(&profile->paths, .code = code, .task = profile->tasks.count, .line = line,
			 .offset = i / 2 * 4, .samples = 10 + i * i,
			 .step = table_id(&profile->steps, .from = from, .to = code));
	}
}

/* Branches between functions whose names differ only at the end. */
static void scene_branches(struct profile *profile)
{
	build_profile(profile, "lbr");
	profile->info.contents = CONTENT_BRANCHES;
	uint32_t task = table_id(&profile->tasks, .pid = 100, .tid = 100);
	uint32_t to = build_code(profile, 0x9010, "dispatch /src/serve.c:31");

	for (uint32_t i = 0; i < 5; i++) {
		autofree char *frames = xasprintf(
			LONG_TYPE "::%s /src/sharded_counters.h:%u",
			(const char *[]){ "add", "get", "put", "clear", "sum" }[i], i + 1);

		table_id(&profile->branches,
			 .from = build_code(profile, 0x1010 + 0x100 * i, frames), .to = to,
			 .task = task, .count = 200);
		profile->info.branches += 200;
	}
}

/* Two threads write the first two of a heap object's `count` members. The last is declared oddly.
 */
static void add_declared(struct profile *profile, uint64_t address, const char *name,
			 uint32_t count)
{
	struct declared_record record = { .size = 8UL * count,
					  .alignment = 8,
					  .name = profile_string(profile, name) };
	uint32_t line = build_line(profile, address, name);
	uint32_t code = build_code(profile, 0x1112, "step /src/demo.c:75");
	string_id names[2];

	for (uint64_t i = 0; i < count; i++) {
		autofree char *member = xasprintf("member_%" PRIu64, i);
		autofree char *source =
			xasprintf("%s %s", i + 1 < count ? "long" : LONG_TYPE HOSTILE, member);
		string_id id = profile_string(profile, member);

		record.last = table_id(&profile->members, 8 * i, 8, 8, 0, id,
				       profile_string(profile, source), .previous = record.last);
		if (i < ARRAY_SIZE(names))
			names[i] = id;
	}

	uint32_t object = table_id(&profile->parts, .size = record.size, .kind = PART_OBJECT,
				   .flags = PART_RECORD, .type = record.name,
				   .record = table_intern(&profile->records.table, &record));

	for (uint32_t i = 0; i < ARRAY_SIZE(names); i++) {
		uint32_t id = build_access(profile, .line = line, .code = code, .offset = 8 * i,
					   .tid = 101 + i, .cpu = i, .samples = 2000 - count,
					   .handoffs = 1800);
		uint32_t part = table_id(&profile->parts, .start = 8L * i, 8, object,
					 .kind = PART_MEMBER, .name = names[i]);

		profile->accesses.rows[id].field =
			table_id(&profile->fields, line, 8 * i, 8, names[i], .language = LANGUAGE_C,
				 .part = part);
	}
}

static void scene_declared(struct profile *profile)
{
	build_profile(profile, "timer");
	add_declared(profile, 0x5000, "small", 3);
	add_declared(profile, 0x6000, "large", 60);
}

/* Too little to judge by. */
static void scene_brief(struct profile *profile)
{
	build_profile(profile, "timer");
	profile->info.fates[FATE_PRIVATE] = 12;
}

static void scene_warned(struct profile *profile)
{
	scene_timer(profile);
	profile_add_caveat(profile, "one-cpu", true, "The target had one CPU.");
	profile_add_caveat(profile, "pruned", false, "Some of the weaker lines are left out.");
}

/* 10,000 lines and 2,000 threads. */
static void scene_large(struct profile *profile)
{
	build_profile(profile, "timer");
	uint32_t code = build_code(profile, 0x1112, "step /src/demo.c:75|bump /src/demo.c:55");

	for (uint32_t i = 0; i < 10000; i++) {
		autofree char *data = xasprintf("shard_%u", i);
		uint32_t line = build_line(profile, 0x100000 + i * LINE_SIZE, data);

		for (uint32_t side = 0; side < 2; side++) {
			autofree char *field = xasprintf("%s.%s", data, side ? "misses" : "hits");

			build_access(profile, .line = line, .code = code, .offset = 8 * side,
				     .tid = 101 + (2 * i + side) % 2000, .cpu = side,
				     .field = field, .samples = 1000 - i / 20,
				     .handoffs = 900 - i / 20);
		}
	}
}

/* Every kind of row and every kind of name, each name holding markup. */
static void scene_hostile(struct profile *profile)
{
	build_profile(profile, "timer");
	uint32_t line = build_line(profile, 0x5000, "data" HOSTILE);
	uint32_t code = build_code(profile, 0x1112, "function" HOSTILE " /src/<b>file\".c:7");
	uint32_t stack = build_stack(profile, 0x2010, "caller" HOSTILE " /src/a.c:1", 0);
	uint32_t caller = profile->stacks.rows[stack].code;

	for (uint32_t i = 0; i < 2; i++)
		build_access(profile, .line = line, .code = code, .stack = stack, .offset = 8 * i,
			     .tid = 101 + i, .cpu = i, .comm = "comm" HOSTILE,
			     .cgroup = "/cgroup" HOSTILE, .field = i ? "field" HOSTILE : "<!--",
			     .samples = 1000, .handoffs = 900);
	profile->tasks.rows[1].container = profile_string(profile, "container" HOSTILE);
	profile->tasks.rows[1].pod = profile_string(profile, "pod" HOSTILE);
	for (uint32_t period = 0; period < 2; period++)
		add_moment(profile, period, line, 1000);
	profile->info.host = profile_string(profile, "host" HOSTILE);
	profile->info.contents |= CONTENT_HITS | CONTENT_BRANCHES | CONTENT_PATHS;
	profile->info.branches = 30;
	table_id(&profile->hits, .code = code, .stack = stack, .task = 1, .event = 1,
		 .samples = 2000, .period = 2000 * NS_PER_MS);
	table_id(&profile->branches, .from = caller, .to = code, .task = 1, .count = 30,
		 .mispredicted = 3, .cycles = 90);
	table_id(&profile->paths, .code = code, .task = 1, .samples = 30,
		 .step = table_id(&profile->steps, .from = caller, .to = code));
}

static const struct {
	const char *name;
	void (*build)(struct profile *profile);
} scenes[] = {
	{ "timer", scene_timer },
	{ "empty", scene_empty },
	{ "hardware", scene_hardware },
	{ "large", scene_large },
	{ "hostile", scene_hostile },
	{ "spread", scene_spread },
	{ "blind", scene_blind },
	{ "locks", scene_locks },
	{ "locks-again", scene_locks_again },
	{ "nameless-locks", scene_nameless_locks },
	{ "ranked", scene_ranked },
	{ "moved", scene_moved },
	{ "stores", scene_stores },
	{ "phases", scene_phases },
	{ "long-run", scene_long_run },
	{ "many", scene_many },
	{ "crowded", scene_crowded },
	{ "branches", scene_branches },
	{ "brief", scene_brief },
	{ "warned", scene_warned },
	{ "declared", scene_declared },
	{ "nameless", scene_nameless },
	{ "spread-wider", scene_spread_wider },
};

int main(int argc, char **argv)
{
	int index =
		words_choose(WORDS_OF(scenes, name), argc == 3 ? argv[1] : "", argv[0], "scene");

	if (index < 0)
		return 2;

	cleanup(profile_deinit) struct profile profile;

	scenes[index].build(&profile);
	return profile_save(&profile, argv[2]) ? 1 : 0;
}
