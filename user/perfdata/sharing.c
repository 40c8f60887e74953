#include "perfdata/sharing.h"

#include "base/clock.h"

/* Hardware samples have no fixed period in time, so "recent" is that of the timer's default. */
#define USUAL_PERIOD_NS NS_PER_MS
#define RECENT_NS (HANDOFF_PERIODS * USUAL_PERIOD_NS)

#define NO_CPU UINT16_MAX

struct watched_line {
	uint64_t object, position;
	/* End of key. */
	uint64_t last_time, last_physical;
	uint64_t nodes;
	uint64_t address; /* where, when and in which address space it was first seen */
	uint32_t clock, started;
	uint32_t last_tid;
	uint32_t page_changes;
	uint32_t row; /* in the profile */
	uint16_t last_cpu;
	uint8_t last_offset;
	uint8_t last_wrote : 1, is_shared : 1;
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
};

void sharing_init(struct sharing *sharing, struct threads *threads)
{
	sharing->threads = threads;
	table_init(&sharing->lines, sizeof(struct watched_line),
		   offsetof(struct watched_line, last_time));
	table_init(&sharing->uses, sizeof(struct line_use), offsetof(struct line_use, period));
}

void sharing_deinit(struct sharing *sharing)
{
	table_deinit(&sharing->lines);
	table_deinit(&sharing->uses);
}

static uint32_t watch_line(struct sharing *sharing, const struct placed_sample *sample)
{
	uint64_t address = sample->fields.address;
	const struct page *page = threads_page(sharing->threads, sample->thread, address);

	return table_intern(
		&sharing->lines,
		&(struct watched_line){
			.object = page->object,
			.position = (address + page->shift) & -LINE_SIZE,
			.address = address & -LINE_SIZE,
			.clock = sharing->threads->clock,
			.started =
				threads_owner(sharing->threads, sample->thread, address)->started,
		});
}

/* As perf does, this counts every change of the address, the first sight included. */
static void follow_physical(const struct recorded_host *host, struct watched_line *line,
			    uint64_t physical)
{
	if (!physical || physical == line->last_physical)
		return;
	if ((physical ^ line->last_physical) >= LINE_SIZE) {
		uint32_t node = host_node_of_memory(host, physical);

		line->nodes |= node < 64 ? 1ULL << node : 0;
	}
	line->page_changes++;
	line->last_physical = physical;
}

static bool is_handoff(const struct watched_line *line, const struct file_sample *fields,
		       uint16_t cpu)
{
	return line->last_time && fields->time - line->last_time <= RECENT_NS &&
	       fields->tid != line->last_tid && (cpu != line->last_cpu || cpu == NO_CPU);
}

static bool are_siblings(const struct recorded_host *host, uint16_t a, uint16_t b)
{
	return a != NO_CPU && b != NO_CPU && host->core_of[a] &&
	       host->core_of[a] == host->core_of[b];
}

bool sharing_add(struct sharing *sharing, const struct placed_sample *sample, uint64_t period_ns)
{
	const struct recorded_host *host = sharing->threads->host;
	const struct file_sample *fields = &sample->fields;
	bool writes = mem_access_kind(sample->mem_class) & ACCESS_STORE;

	if (sharing->uses.count == MAX_FILE_ROWS)
		return false;

	struct line_use key = {
		.ip = fields->ip,
		.line = watch_line(sharing, sample),
		.code_changed =
			threads_owner(sharing->threads, sample->thread, fields->ip)->code_changed,
		.task = sample->task,
		.stack = sample->stack,
		.mem_class = sample->mem_class,
		.cpu = MIN(fields->cpu, NO_CPU),
		.offset = fields->address % LINE_SIZE,
	};
	uint32_t id = table_intern(&sharing->uses, &key);
	struct line_use *use = table_row(&sharing->uses, id);
	struct watched_line *line = table_row(&sharing->lines, key.line);

	if (use->seen[SEEN_SAMPLES] == UINT32_MAX)
		return false;
	use->seen[SEEN_SAMPLES]++;
	use->period += fields->period;
	use->latency += fields->latency;
	if (is_handoff(line, fields, key.cpu)) {
		use->seen[SEEN_HANDOFFS]++;
		use->seen[SEEN_SIMULTANEOUS] +=
			fields->time - line->last_time <= (period_ns ?: USUAL_PERIOD_NS);
		/* A sample has no size, so only its first byte is certain. */
		use->seen[SEEN_OVERLAPS] +=
			key.offset == line->last_offset && (writes || line->last_wrote);
		use->seen[SEEN_SIBLINGS] += are_siblings(host, key.cpu, line->last_cpu);
	}
	line->is_shared |= use->seen[SEEN_HANDOFFS] || sample->mem_class & MEM_CONTENDED;
	line->last_time = fields->time;
	line->last_tid = fields->tid;
	line->last_cpu = key.cpu;
	line->last_offset = key.offset;
	line->last_wrote = writes;
	follow_physical(host, line, fields->physical);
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
	uint64_t address = sample->fields.address & -LINE_SIZE;

	return machine_line(threads->machine, threads->profile, sample->thread->pid, threads->clock,
			    address, threads_owner(threads, sample->thread, address)->started);
}

/* --double-cl shows the other half of a shared line's pair too. */
static void share_buddies(struct sharing *sharing)
{
	table_for_each(id, &sharing->lines) {
		struct watched_line buddy = *(struct watched_line *)table_row(&sharing->lines, id);

		buddy.position ^= LINE_SIZE;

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
	profile->lines.rows[row].nodes |= line->nodes;
	profile->lines.rows[row].page_changes += take_or(line->page_changes, 0);
}

void sharing_emit(struct sharing *sharing)
{
	uint64_t *fates = sharing->threads->profile->info.fates;

	share_buddies(sharing);
	table_for_each(id, &sharing->uses) {
		const struct line_use *use = table_row(&sharing->uses, id);
		struct watched_line *line = table_row(&sharing->lines, use->line);

		fates[line->is_shared ? FATE_SHARED : FATE_PRIVATE] += use->seen[SEEN_SAMPLES];
		if (line->is_shared)
			emit_use(sharing, use, line);
	}
}
