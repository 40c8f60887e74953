#include "perfdata/sharing.h"

#include "base/clock.h"
#include "evidence.h"

/* Hardware samples have no fixed period in time, so "recent" is that of the timer's default. */
#define USUAL_PERIOD_NS NS_PER_MS
#define RECENT_NS (HANDOFF_PERIODS * USUAL_PERIOD_NS)

#define RECENT_USE_BITS 12

/* As much of a struct line_state as a recording can fill. */
struct touch {
	uint64_t time;
	uint32_t tid;
	uint16_t cpu;
	uint8_t offset, kind;
};

struct watched_line {
	uint64_t object, position;
	/* End of key. */
	struct touch last;
	uint64_t last_physical;
	uint64_t nodes;
	uint64_t address; /* where, when and in which address space it was first seen */
	uint32_t clock, started;
	uint32_t page_changes;
	uint32_t row; /* in the profile */
	bool is_shared;
};

struct line_use {
	uint64_t ip;
	uint32_t line;
	uint32_t code_changed; /* when to look up the ip */
	uint32_t task, stack;
	uint32_t mem_class;
	uint16_t cpu, offset;
	/* End of key. */
	uint64_t period, latency;
	uint32_t seen[SEEN_SIBLINGS + 1];
	uint32_t meetings, collisions;
};

/* Hot code keeps using the same addresses. Until a mapping changes, its row stays the same. */
struct recent_use {
	uint64_t ip, address;
	uint32_t clock, task, stack, mem_class;
	uint16_t cpu;
	bool is_mapped; /* both the ip and the address */
	uint32_t use;	/* 0 until it has been looked up */
};

/* What a sample adds to its rows. */
struct visit {
	struct touch touch;
	uint64_t physical, period;
	uint64_t simultaneous_ns;
	uint32_t latency, use;
};

/* Samples wait here, so that the cache misses on their rows can overlap. */
struct waiting {
	struct visit visits[TABLE_BATCH];
	size_t count;
	/* For the visits that have no `use` yet. The rows' counts are never set, and stay 0. */
	struct watched_line lines[TABLE_BATCH];
	struct line_use uses[TABLE_BATCH];
	struct {
		struct visit *visit;
		struct recent_use *recent;
	} askers[TABLE_BATCH];
	size_t asked;
};

void sharing_init(struct sharing *sharing, struct threads *threads)
{
	sharing->threads = threads;
	sharing->waiting = xcalloc(1, sizeof(*sharing->waiting));
	sharing->recent = xcalloc(1 << RECENT_USE_BITS, sizeof(*sharing->recent));
	table_init(&sharing->lines, sizeof(struct watched_line),
		   offsetof(struct watched_line, last));
	table_init(&sharing->uses, sizeof(struct line_use), offsetof(struct line_use, period));
}

void sharing_deinit(struct sharing *sharing)
{
	table_deinit(&sharing->lines);
	table_deinit(&sharing->uses);
	free(sharing->waiting);
	free(sharing->recent);
}

/* As perf does, this counts every change of the address, the first sight included. */
static void follow_physical(const struct recorded_host *host, struct watched_line *line,
			    uint64_t physical)
{
	if (!physical || physical == line->last_physical)
		return;
	if ((physical ^ line->last_physical) >= host->arch->line_size) {
		uint32_t node = host_node_of_memory(host, physical);

		line->nodes |= node < 64 ? 1ULL << node : 0;
	}
	line->page_changes++;
	line->last_physical = physical;
}

/* A recording does not say when a CPU left the target, so each counts as still busy. */
static struct cpu_facts facts_of(const struct recorded_host *host, uint16_t cpu, uint64_t time)
{
	return (struct cpu_facts){ time, cpu == NO_CPU ? 0 : host->core_of[cpu] };
}

static struct line_state state_of(const struct touch *touch)
{
	return (struct line_state){ .time = touch->time,
				    .tid = touch->tid,
				    .cpu = touch->cpu,
				    .offset = touch->offset,
				    .kind = touch->kind };
}

static void count_visit(struct sharing *sharing, const struct visit *visit)
{
	const struct recorded_host *host = sharing->threads->host;
	struct line_use *use = table_row(&sharing->uses, visit->use);
	struct watched_line *line = table_row(&sharing->lines, use->line);
	struct line_state state = state_of(&line->last);
	struct cpu_facts own = facts_of(host, use->cpu, visit->touch.time);
	struct cpu_facts other = facts_of(host, state.cpu, visit->touch.time);
	struct observation now = {
		.access = state_of(&visit->touch),
		.period_ns = visit->simultaneous_ns,
		.recent_ns = RECENT_NS,
		.mem_class = use->mem_class,
	};

	if (use->seen[SEEN_SAMPLES] == UINT32_MAX) {
		sharing->threads->profile->info.fates[FATE_DROPPED]++;
		return;
	}
	use->seen[SEEN_SAMPLES]++;
	use->period += visit->period;
	use->latency += visit->latency;

	uint32_t seen = observe(&state, &now, &own, &other);

	line->last = (struct touch){ state.time, state.tid, state.cpu, state.offset, state.kind };
	for (size_t i = SEEN_HANDOFFS; seen & SEEN(HANDOFFS) && i < ARRAY_SIZE(use->seen); i++)
		use->seen[i] += seen >> i & 1;
	use->meetings += seen >> SEEN_MEETINGS & 1;
	use->collisions += seen >> SEEN_COLLISIONS & 1;
	line->is_shared |= seen & SEEN(HANDOFFS) || use->mem_class & MEM_CONTENDED;
	follow_physical(host, line, visit->physical);
}

static void look_up_uses(struct sharing *sharing)
{
	struct waiting *waiting = sharing->waiting;
	size_t count = take_or(waiting->asked, 0);
	uint32_t ids[TABLE_BATCH];

	table_intern_batch(&sharing->lines, waiting->lines, count, ids);
	for (size_t i = 0; i < count; i++) {
		waiting->uses[i].line = ids[i];
		__builtin_prefetch(
			&((struct watched_line *)table_row(&sharing->lines, ids[i]))->is_shared);
	}
	table_intern_batch(&sharing->uses, waiting->uses, count, ids);
	for (size_t i = 0; i < count; i++) {
		waiting->askers[i].visit->use = waiting->askers[i].recent->use = ids[i];
		__builtin_prefetch(
			&((struct line_use *)table_row(&sharing->uses, ids[i]))->collisions);
	}
}

static void count_waiting(struct sharing *sharing)
{
	struct waiting *waiting = sharing->waiting;
	size_t count = take_or(waiting->count, 0);

	look_up_uses(sharing);
	for (size_t i = 0; i < count; i++)
		count_visit(sharing, &waiting->visits[i]);
}

static bool is_use_of(const struct recent_use *recent, const struct placed_sample *sample,
		      uint32_t clock)
{
	return recent->use && recent->ip == sample->fields.ip &&
	       recent->address == sample->fields.address && recent->clock == clock &&
	       recent->task == sample->task && recent->stack == sample->stack &&
	       recent->mem_class == sample->mem_class &&
	       recent->cpu == MIN(sample->fields.cpu, NO_CPU);
}

/* Gives `recent` to the sample. Its `use`, and the visit's, are set with the rest of the batch. */
static __attribute__((noinline)) void ask_for_use(struct sharing *sharing,
						  const struct placed_sample *sample,
						  struct visit *visit, struct recent_use *recent)
{
	struct threads *threads = sharing->threads;
	struct waiting *waiting = sharing->waiting;
	struct watched_line *line = &waiting->lines[waiting->asked];
	struct line_use *use = &waiting->uses[waiting->asked];
	const struct file_sample *fields = &sample->fields;
	bool code_is_mapped = threads_page(threads, sample->thread, fields->ip)->is_mapped;
	const struct cached_page *page = threads_page(threads, sample->thread, fields->address);
	uint64_t line_size = threads->host->arch->line_size;

	line->object = page->object;
	line->position = (fields->address + page->shift) & -line_size;
	line->address = fields->address & -line_size;
	line->clock = recent->clock = threads->clock;
	line->started = threads_owner(threads, sample->thread, fields->address)->started;
	use->ip = recent->ip = fields->ip;
	use->code_changed = threads_owner(threads, sample->thread, fields->ip)->code_changed;
	use->task = recent->task = sample->task;
	use->stack = recent->stack = sample->stack;
	use->mem_class = recent->mem_class = sample->mem_class;
	use->cpu = recent->cpu = visit->touch.cpu;
	use->offset = visit->touch.offset;
	recent->address = fields->address;
	recent->is_mapped = code_is_mapped && page->is_mapped;
	recent->use = 0;
	waiting->askers[waiting->asked].visit = visit;
	waiting->askers[waiting->asked++].recent = recent;
}

bool sharing_add(struct sharing *sharing, const struct placed_sample *sample, uint64_t period_ns)
{
	struct threads *threads = sharing->threads;
	struct waiting *waiting = sharing->waiting;
	const struct file_sample *fields = &sample->fields;
	struct visit *visit = &waiting->visits[waiting->count];
	struct recent_use *recent =
		&sharing->recent[cache_slot(fields->address + (fields->ip << 20),
					    sample->task + sample->mem_class, RECENT_USE_BITS)];

	if (sharing->uses.count >= MAX_FILE_ROWS) {
		threads->profile->info.totals[MEM_NO_MAP] +=
			!threads_page(threads, sample->thread, fields->ip)->is_mapped ||
			!threads_page(threads, sample->thread, fields->address)->is_mapped;
		return false;
	}
	*visit = (struct visit){
		.touch = { fields->time, fields->tid, MIN(fields->cpu, NO_CPU),
			   fields->address & (threads->host->arch->line_size - 1), sample->kind },
		.physical = fields->physical,
		.period = fields->period,
		.simultaneous_ns = period_ns ?: USUAL_PERIOD_NS,
		.latency = fields->latency,
		.use = recent->use,
	};
	if (!is_use_of(recent, sample, threads->clock))
		ask_for_use(sharing, sample, visit, recent);
	if (!recent->is_mapped)
		threads->profile->info.totals[MEM_NO_MAP]++;
	if (++waiting->count == TABLE_BATCH)
		count_waiting(sharing);
	return true;
}

/* `pid` is that of the line's first sample. */
static uint32_t row_of(struct sharing *sharing, struct watched_line *line, uint32_t pid)
{
	struct threads *threads = sharing->threads;

	if (!line->row)
		line->row = machine_line(threads->machine, threads->profile, pid, line->clock,
					 line->address, line->started);
	return line->row;
}

uint32_t sharing_line(struct sharing *sharing, const struct placed_sample *sample)
{
	struct threads *threads = sharing->threads;
	uint64_t address = sample->fields.address;

	return machine_line(threads->machine, threads->profile, sample->thread->pid, threads->clock,
			    address, threads_owner(threads, sample->thread, address)->started);
}

/* --double-cl shows the other half of a shared line's pair too. */
static void share_buddies(struct sharing *sharing)
{
	table_for_each(id, &sharing->lines) {
		struct watched_line buddy = *(struct watched_line *)table_row(&sharing->lines, id);

		buddy.position ^= sharing->threads->host->arch->line_size;

		uint32_t found = buddy.is_shared ? table_find(&sharing->lines, &buddy) : 0;

		if (found)
			((struct watched_line *)table_row(&sharing->lines, found))->is_shared =
				true;
	}
}

static void emit_use(struct sharing *sharing, const struct line_use *use, struct watched_line *line)
{
	struct profile *profile = sharing->threads->profile;
	uint32_t pid = profile->tasks.rows[use->task].pid;
	uint32_t row = row_of(sharing, line, pid);
	uint32_t code =
		machine_code(sharing->threads->machine, profile, pid, use->code_changed, use->ip);
	struct access *access = table_get(&profile->accesses, .line = row, .offset = use->offset,
					  .kind = mem_access_kind(use->mem_class), .code = code,
					  .stack = use->stack, .task = use->task,
					  .cpu = use->cpu == NO_CPU ? CPU_UNKNOWN : use->cpu,
					  .mem_class = use->mem_class, .ip = use->ip);

	access->period += use->period;
	access->latency += use->latency;
	for (size_t i = 0; i < ARRAY_SIZE(use->seen); i++)
		access->seen[i] += use->seen[i];
	access->seen[SEEN_MEETINGS] += use->meetings;
	access->seen[SEEN_COLLISIONS] += use->collisions;
	profile->lines.rows[row].nodes |= line->nodes;
	profile->lines.rows[row].page_changes += take_or(line->page_changes, 0);
}

void sharing_emit(struct sharing *sharing)
{
	uint64_t *fates = sharing->threads->profile->info.fates;

	count_waiting(sharing);
	share_buddies(sharing);
	table_for_each(id, &sharing->uses) {
		const struct line_use *use = table_row(&sharing->uses, id);
		struct watched_line *line = table_row(&sharing->lines, use->line);

		fates[line->is_shared ? FATE_SHARED : FATE_PRIVATE] += use->seen[SEEN_SAMPLES];
		if (line->is_shared)
			emit_use(sharing, use, line);
	}
}
