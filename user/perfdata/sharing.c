#include "perfdata/sharing.h"

#include "base/clock.h"
#include "evidence.h"

/* Hardware samples have no fixed period in time, so "recent" is that of the timer's default. */
#define USUAL_PERIOD_NS NS_PER_MS
#define RECENT_NS (HANDOFF_PERIODS * USUAL_PERIOD_NS)

struct watched_line {
	uint64_t object, position;
	/* End of key. */
	struct line_state state;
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

/* What a sample adds to its rows. */
struct visit {
	uint64_t time, physical, period;
	uint64_t simultaneous_ns;
	uint32_t tid, latency;
};

/* Samples wait here, so that the cache misses on their rows can overlap. */
struct waiting {
	struct watched_line lines[TABLE_BATCH];
	struct line_use uses[TABLE_BATCH];
	struct visit visits[TABLE_BATCH];
	size_t count;
};

void sharing_init(struct sharing *sharing, struct threads *threads)
{
	sharing->threads = threads;
	sharing->waiting = xcalloc(1, sizeof(*sharing->waiting));
	table_init(&sharing->lines, sizeof(struct watched_line),
		   offsetof(struct watched_line, state));
	table_init(&sharing->uses, sizeof(struct line_use), offsetof(struct line_use, period));
}

void sharing_deinit(struct sharing *sharing)
{
	table_deinit(&sharing->lines);
	table_deinit(&sharing->uses);
	free(sharing->waiting);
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

static void count_visit(struct sharing *sharing, struct line_use *use, const struct visit *visit)
{
	const struct recorded_host *host = sharing->threads->host;
	struct watched_line *line = table_row(&sharing->lines, use->line);
	struct cpu_facts own = facts_of(host, use->cpu, visit->time);
	struct cpu_facts other = facts_of(host, line->state.cpu, visit->time);
	struct observation now = {
		.access = { .time = visit->time,
			    .tid = visit->tid,
			    .cpu = use->cpu,
			    .offset = use->offset,
			    .kind = mem_access_kind(use->mem_class) },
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

	uint32_t seen = observe(&line->state, &now, &own, &other);

	for (size_t i = SEEN_HANDOFFS; seen & SEEN(HANDOFFS) && i < ARRAY_SIZE(use->seen); i++)
		use->seen[i] += seen >> i & 1;
	use->meetings += seen >> SEEN_MEETINGS & 1;
	use->collisions += seen >> SEEN_COLLISIONS & 1;
	line->is_shared |= seen & SEEN(HANDOFFS) || use->mem_class & MEM_CONTENDED;
	follow_physical(host, line, visit->physical);
}

static void count_waiting(struct sharing *sharing)
{
	struct waiting *waiting = sharing->waiting;
	size_t count = take_or(waiting->count, 0);
	uint32_t ids[TABLE_BATCH];

	table_intern_batch(&sharing->lines, waiting->lines, count, ids);
	for (size_t i = 0; i < count; i++)
		waiting->uses[i].line = ids[i];
	table_intern_batch(&sharing->uses, waiting->uses, count, ids);
	for (size_t i = 0; i < count; i++)
		count_visit(sharing, table_row(&sharing->uses, ids[i]), &waiting->visits[i]);
}

bool sharing_add(struct sharing *sharing, const struct placed_sample *sample, uint64_t period_ns)
{
	struct threads *threads = sharing->threads;
	struct waiting *waiting = sharing->waiting;
	const struct file_sample *fields = &sample->fields;
	const struct cached_page *page = threads_page(threads, sample->thread, fields->address);
	uint64_t line_size = threads->host->arch->line_size;

	if (sharing->uses.count >= MAX_FILE_ROWS)
		return false;
	waiting->lines[waiting->count] = (struct watched_line){
		.object = page->object,
		.position = (fields->address + page->shift) & -line_size,
		.address = fields->address & -line_size,
		.clock = threads->clock,
		.started = threads_owner(threads, sample->thread, fields->address)->started,
	};
	waiting->uses[waiting->count] = (struct line_use){
		.ip = fields->ip,
		.code_changed = threads_owner(threads, sample->thread, fields->ip)->code_changed,
		.task = sample->task,
		.stack = sample->stack,
		.mem_class = sample->mem_class,
		.cpu = MIN(fields->cpu, NO_CPU),
		.offset = fields->address & (line_size - 1),
	};
	waiting->visits[waiting->count] = (struct visit){
		.time = fields->time,
		.physical = fields->physical,
		.period = fields->period,
		.simultaneous_ns = period_ns ?: USUAL_PERIOD_NS,
		.tid = fields->tid,
		.latency = fields->latency,
	};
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
