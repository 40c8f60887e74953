/*
 * Only the moments around a sample are simulated. The accesses of other threads come at random, at
 * a steady rate. A line stays in a CPU's cache from its own last access until another CPU writes
 * it.
 */
#include "unit/simulator.h"
#include "unit/unit.h"

#include <math.h>

#include "../../tools/replay/replay.h"
#include "base/clock.h"
#include "collect/sampler/map_sizes.h"
#include "unit/builder.h"

#define PERIOD_NS NS_PER_MS
#define DELIVERY_NS 3000 /* of an interrupt, in a VM */
#define TRANSFER_NS 100
/* So many accesses of the others stand for all that they make in a long time. */
#define MOST_DRAWS 6
#define HABIT_LINES 4
#define WATCHES 4

struct watch {
	struct trace_entry sample;
	struct use use;
	uint32_t patience;
};

struct simulated_cpu {
	uint32_t phase_ns; /* of its timer */
	struct watch watches[WATCHES];
	uint32_t added, visited;
};

struct line_value {
	uint64_t time; /* of the last probe */
	uint32_t version;
};

struct known_row {
	struct use use;
	uint32_t tid, cpu;
	/* End of key. */
	uint32_t row;
};

struct simulation {
	struct run run;
	struct trace trace;
	struct replay replay;
	struct simulated_cpu *cpus;
	struct line_value *values;
	TABLE(struct known_row) rows;
	/* The sample at hand. */
	uint32_t period, cpu, thread, tid;
	uint64_t time;
};

static double uniform(struct simulation *sim)
{
	return random_below(&sim->run.seed, 1 << 30) / (double)(1 << 30);
}

static uint32_t poisson(struct simulation *sim, double mean, uint32_t most)
{
	uint32_t count = 0;

	while (count < most && (mean += log(1 - uniform(sim))) > 0)
		count++;
	return count;
}

static struct use ask(struct simulation *sim, habit *which, uint32_t thread)
{
	return which((struct actor){ thread, sim->run.sharers, sim->period, &sim->run.seed });
}

struct writes {
	uint64_t bytes;
	double count;
};

/* What threads from `first` to before `end` write to the line, other than the sampled one. */
static void add_writes(struct simulation *sim, struct writes *writes, habit *which, double each,
		       uint32_t line, uint32_t first, uint32_t end)
{
	bool among = first <= sim->thread && sim->thread < end;
	uint32_t threads = end - first - among;
	double mean = each * threads / sim->run.copies;
	uint32_t draws = poisson(sim, mean, MOST_DRAWS);

	for (uint32_t i = 0; i < draws; i++) {
		uint32_t thread = first + random_below(&sim->run.seed, threads);
		struct use use = ask(sim, which, thread + (among && thread >= sim->thread));

		if (use.kind & ACCESS_STORE && use.line == line % HABIT_LINES) {
			writes->bytes |= byte_mask(use.offset, use.size);
			writes->count += MAX(mean / draws, 1);
		}
	}
}

/* The first thread is drawn by itself, as it is often the one writer among many readers. */
static struct writes others_writes(struct simulation *sim, uint32_t line, double ns)
{
	const struct run *run = &sim->run;
	double seconds = ns / NS_PER_S;
	struct writes writes = {};

	add_writes(sim, &writes, run->habit, run->rate * seconds, line, 0, 1);
	add_writes(sim, &writes, run->habit, run->rate * seconds, line, 1, run->sharers);
	if (run->rare_habit)
		add_writes(sim, &writes, run->rare_habit, run->rare_rate / run->sharers * seconds,
			   line, 0, run->sharers);
	return writes;
}

/* How often the sampled thread made an access of these kinds to the line. */
static double own_accesses(struct simulation *sim, uint32_t line, double ns, enum access_kind kinds)
{
	struct use use = ask(sim, sim->run.habit, sim->thread);

	if (!(use.kind & kinds) || use.line != line % HABIT_LINES)
		return 0;

	double mean = sim->run.rate * ns / NS_PER_S / sim->run.copies;

	return mean > MOST_DRAWS ? mean : poisson(sim, mean, 2 * MOST_DRAWS);
}

static int16_t measured_delay(struct simulation *sim, bool missed)
{
	double noise = 8 * (uniform(sim) - uniform(sim));

	if (uniform(sim) < sim->run.clock_errors)
		noise = (uniform(sim) < 0.5 ? -1 : 1) * (20 + 40 * uniform(sim));
	return (int16_t)(noise + missed * TRANSFER_NS * (0.4 + uniform(sim)));
}

/* If `wait_ns` is not 0, a read is timed that long after the line was last in the cache. */
static void probe(struct simulation *sim, struct trace_entry *entry, uint32_t line, double wait_ns)
{
	struct line_value *value = &sim->values[line];
	double age = sim->time - take_or(value->time, sim->time);
	bool busy = !sim->run.in_turn;

	entry->timed = wait_ns && sim->run.sight == SIGHT_FULL;
	if (entry->timed)
		entry->delay_ns =
			measured_delay(sim, busy && others_writes(sim, line, wait_ns).count);
	if (!sim->run.silent) {
		value->version += own_accesses(sim, line, age, ACCESS_STORE) ||
				  others_writes(sim, line, age).count;
		entry->changed = busy ? others_writes(sim, line, PROBE_NS).bytes : 0;
	}
	entry->content = value->version + 1;
}

static uint32_t add_row(struct simulation *sim, struct use use)
{
	struct profile *names = &sim->trace.names;
	const char *function = use.function ?: "work";
	uint64_t place = profile_string(names, function) * 0x1000 + use.kind * 0x10;
	uint32_t code = build_code(names, place, function);
	uint32_t line = build_line(
		names,
		0x10000 + (use.line / HABIT_LINES + use.line % HABIT_LINES * sim->run.copies) *
				  LINE_SIZE,
		NULL);
	uint32_t field =
		use.field ? table_id(&names->fields, .line = line, .offset = use.offset,
				     .size = use.size, .name = profile_string(names, use.field))
			  : 0;

	if (sim->run.sight != SIGHT_VERSION_1)
		names->codes.rows[code].synchronization = use.function && use.kind == ACCESS_RMW
								  ? SYNCHRONIZATION_LOCK
								  : SYNCHRONIZATION_NONE;
	return table_id(&names->accesses, .line = line, .offset = use.offset, .size = use.size,
			.kind = use.kind, .code = code, .cpu = sim->cpu, .field = field,
			.task = table_id(&names->tasks, .pid = 1, .tid = sim->tid),
			.ip = names->codes.rows[code].ip);
}

static uint32_t row_of(struct simulation *sim, struct use use)
{
	struct known_row *known =
		table_get(&sim->rows, .use = use, .tid = sim->tid, .cpu = sim->cpu);

	return known->row = known->row ?: add_row(sim, use);
}

static void watch_line(struct simulation *sim, const struct trace_entry *sample, struct use use)
{
	struct simulated_cpu *cpu = &sim->cpus[sim->cpu];
	uint32_t index = 0;

	while (index < WATCHES &&
	       !(cpu->watches[index].sample.row && cpu->watches[index].use.line == use.line))
		index++;
	if (index == WATCHES)
		index = cpu->added++ % WATCHES;
	cpu->watches[index] = (struct watch){ *sample, use, WATCH_PATIENCE };
}

static void observe_use(struct simulation *sim, struct use use, enum occasion occasion)
{
	use.line += HABIT_LINES * random_below(&sim->run.seed, sim->run.copies);

	struct trace_entry entry = {
		.time = sim->time,
		.period = PERIOD_NS,
		.row = row_of(sim, use),
		.cpu = sim->cpu,
		.tid = sim->tid,
		.occasion = occasion,
	};
	uint32_t line = sim->trace.names.accesses.rows[entry.row].line;
	bool tracked = replay_tracks(&sim->replay, line, sim->time),
	     sampled = occasion == AT_SAMPLE;

	if (sim->run.sight != SIGHT_UNPROBED && (sampled || tracked))
		probe(sim, &entry, use.line, !tracked ? 0 : sampled ? DELIVERY_NS : PROBE_NS);
	replay_add(&sim->replay, &entry);
	if (sampled && sim->run.sight == SIGHT_FULL && replay_tracks(&sim->replay, line, sim->time))
		watch_line(sim, &entry, use);
}

static bool is_fresh(const struct simulation *sim, const struct watch *watch)
{
	return sim->time - watch->sample.time < 3 * PERIOD_NS / 2;
}

static struct watch *choose_watch(struct simulation *sim)
{
	struct simulated_cpu *cpu = &sim->cpus[sim->cpu];
	struct watch *chosen = NULL;
	uint32_t turn = cpu->visited++;

	for (uint32_t i = 0; cpu->added && i < WATCHES; i++) {
		struct watch *watch = &cpu->watches[(turn + i) % WATCHES];

		if (watch->patience && watch->sample.time != sim->time &&
		    (!chosen || is_fresh(sim, watch)))
			chosen = watch;
	}
	return chosen;
}

/* The line has gone if the last thing that happened to it was another CPU's write. */
static void recheck(struct simulation *sim, struct trace_entry entry, uint32_t line)
{
	double others = others_writes(sim, line, PERIOD_NS).count;
	double own = own_accesses(sim, line, PERIOD_NS, ACCESS_RMW);
	bool taken = uniform(sim) * (others + own) < others;
	bool evicted = uniform(sim) * (1 + own) < sim->run.evictions;

	entry.occasion = AT_RECHECK;
	entry.timed = true;
	entry.delay_ns = measured_delay(sim, taken || evicted);
	entry.control_delay_ns = measured_delay(sim, uniform(sim) < sim->run.evictions);
	replay_add(&sim->replay, &entry);
}

static void visit_watch(struct simulation *sim)
{
	struct watch *watch = choose_watch(sim);

	if (!watch)
		return;

	bool own = watch->sample.tid == sim->tid;
	struct trace_entry entry = { .row = watch->sample.row,
				     .cpu = sim->cpu,
				     .occasion = own ? AT_WATCH : AT_OTHERS_WATCH };

	if (own && is_fresh(sim, watch))
		recheck(sim, entry, watch->use.line);
	probe(sim, &entry, watch->use.line, PROBE_NS);
	replay_add(&sim->replay, &entry);
	if (entry.changed || entry.delay_ns >= LEAST_TRANSFER_NS)
		watch->patience = WATCH_PATIENCE;
	else
		watch->patience--;
}

static void take_sample(struct simulation *sim)
{
	const struct run *run = &sim->run;
	double where = uniform(sim), rare = run->rare_rate / run->sharers * TRANSFER_NS / NS_PER_S;
	bool sampled = where < run->share + rare;
	struct use use = {};

	sim->time = NS_PER_S + sim->period * PERIOD_NS + sim->cpus[sim->cpu].phase_ns +
		    random_below(&sim->run.seed, DELIVERY_NS);
	sim->thread = (sim->cpu + run->migrates * sim->period) % run->sharers;
	sim->tid = 1 + sim->thread + run->sharers * (sim->period / run->thread_life);
	replay_add(&sim->replay, &(struct trace_entry){ .time = sim->time, .cpu = sim->cpu });
	if (sampled || (run->sight == SIGHT_FULL && uniform(sim) < run->nearby))
		use = ask(sim, where < rare ? run->rare_habit : run->habit, sim->thread);
	if (use.kind & (sampled ? ACCESS_RMW : ACCESS_STORE) &&
	    !(byte_mask(use.offset, use.size) & run->unsampled))
		observe_use(sim, use, sampled ? AT_SAMPLE : AT_NEARBY_STORE);
	visit_watch(sim);
}

static void fill_defaults(struct run *run)
{
	double stalled = run->share * NS_PER_S / TRANSFER_NS;

	run->sharers = run->sharers ?: run->cpus;
	run->copies = run->copies ?: 1;
	run->thread_life = run->thread_life ?: UINT32_MAX;
	run->clock_errors = run->clock_errors ?: 0.01;
	/* A line moves only so fast, however many wait for it. */
	run->rate =
		run->rate
			?: MIN(stalled, 2.0 * NS_PER_S / TRANSFER_NS * run->copies / run->sharers);
}

static void simulation_init(struct simulation *sim, struct run run)
{
	struct profile_info *info = &sim->trace.names.info;

	fill_defaults(&run);
	*sim = (struct simulation){
		.run = run,
		.trace.slot_count = line_slot_count(run.cpus),
		.cpus = xcalloc(run.sharers, sizeof(*sim->cpus)),
		.values = xcalloc(run.copies, HABIT_LINES * sizeof(*sim->values)),
	};
	table_init(&sim->rows.table, sizeof(struct known_row), offsetof(struct known_row, row));
	build_profile(&sim->trace.names, "timer");
	info->duration_ns = info->sampled_ns = run.periods * PERIOD_NS;
	info->fates[FATE_PRIVATE] = (uint64_t)run.periods * run.cpus;
	for (uint32_t cpu = 0; cpu < run.cpus; cpu++)
		vec_push(&sim->trace.cores, cpu + 1);
	/* They rise with the number, so that samples come in order of time. */
	for (uint32_t cpu = 0; cpu < run.sharers; cpu++)
		sim->cpus[cpu].phase_ns =
			(cpu + uniform(sim)) * (PERIOD_NS - DELIVERY_NS) / run.sharers;
	replay_init(&sim->replay, &sim->trace);
}

static void simulation_deinit(struct simulation *sim)
{
	replay_deinit(&sim->replay);
	trace_deinit(&sim->trace);
	table_deinit(&sim->rows.table);
	free(sim->cpus);
	free(sim->values);
}

static void forget_newer_evidence(struct profile *profile)
{
	for (int evidence = SEEN_MEETINGS; evidence < SEEN_COUNT; evidence++) {
		table_for_each(id, &profile->accesses)
			profile->accesses.rows[id].seen[evidence] = 0;
		table_for_each(id, &profile->sites)
			profile->sites.rows[id].seen[evidence] = 0;
	}
	table_for_each(id, &profile->lines)
		profile->lines.rows[id].watched = 0;
}

static struct outcome outcome_of(const struct profile *profile)
{
	cleanup(findings_deinit) struct findings findings;
	struct outcome outcome = {};

	findings_init(&findings, profile, &(struct findings_options){});
	vec_for_each(finding, &findings.all) {
		if (finding->redundant)
			continue;
		outcome.verdicts |= 1U << finding->verdict;
		if (finding->kind == FINDING_LINE)
			outcome.lines++;
		else if (!outcome.groups++)
			outcome.stride = finding->stride;
	}
	table_for_each(id, &profile->sites) {
		outcome.samples += profile->sites.rows[id].seen[SEEN_SAMPLES];
		outcome.handoffs += profile->sites.rows[id].seen[SEEN_HANDOFFS];
	}
	outcome.faint = findings.faint_lines;
	return outcome;
}

struct outcome simulate(struct run run)
{
	cleanup(simulation_deinit) struct simulation sim;
	cleanup(profile_deinit) struct profile profile;

	simulation_init(&sim, run);
	for (sim.period = 0; sim.period < run.periods; sim.period++)
		for (sim.cpu = 0; sim.cpu < sim.run.sharers; sim.cpu++)
			take_sample(&sim);
	if (run.sight == SIGHT_VERSION_1)
		forget_newer_evidence(&sim.trace.names);
	profile_init(&profile);
	replay_finish(&sim.replay, &profile);
	return outcome_of(&profile);
}
