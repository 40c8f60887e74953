#include "collect/sampler/branch_drain.h"

#include <sys/mman.h>

#include "base/diag.h"

/* These bound the memory of a long run: real paths seldom repeat. */
#define MOST_STEPS 2000000
#define MOST_PAIRS 2000000

/* One generation of a table, mapped from the kernel. */
struct mapped_rows {
	void *rows;
	void *start; /* of their first page */
	size_t size;
};

static bool window_open(struct mapped_rows *window, const struct drain *drain,
			const struct bpf_map *map, uint32_t rows)
{
	size_t size = (size_t)rows * bpf_map__value_size(map);
	size_t offset = size * drain->generation, lead = offset % getpagesize();

	if (!rows)
		return true;

	char *start = mmap(NULL, lead + size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map),
			   offset - lead);

	if (start != MAP_FAILED)
		*window = (struct mapped_rows){ start + lead, start, lead + size };
	return start != MAP_FAILED;
}

static void window_close(struct mapped_rows *window)
{
	if (window->start)
		munmap(window->start, window->size);
}

struct runners {
	struct runner_row *rows;
	uint32_t count, first_owner;
	uint32_t *tasks; /* of the profile, for each row; 0 until it is needed */
};

static const struct runner_row *runner_of(const struct runners *runners, uint32_t owner)
{
	return &runners->rows[owner - runners->first_owner];
}

static uint32_t task_of(struct drain *drain, const struct runners *runners, uint32_t owner)
{
	const struct runner_row *runner = runner_of(runners, owner);
	uint32_t *task = &runners->tasks[runner - runners->rows];

	if (!*task)
		*task = drain_task(drain, runner->pid, runner->tid, &runner->origin);
	return *task;
}

static void add_pair(struct drain *drain, const struct runners *runners, const struct pair_row *row)
{
	struct profile *profile = drain->profile;
	uint32_t pid = runner_of(runners, row->owner)->pid;
	struct branch key = {
		.from = drain_code(drain, pid, row->time, row->from),
		.to = drain_code(drain, pid, row->time, row->to),
		.task = drain_has_room(drain) ? task_of(drain, runners, row->owner) : 0,
		.type = BRANCH_TYPE(row->flags),
		.in_tx = !!(row->flags & BRANCH_IN_TRANSACTION),
		.aborted = !!(row->flags & BRANCH_ABORTED),
	};
	struct table *table = &profile->branches.table;
	uint32_t id =
		table->count < MOST_PAIRS ? table_intern(table, &key) : table_find(table, &key);

	if (!id) {
		profile->info.unplaced += row->count;
		return;
	}
	profile->branches.rows[id].count += row->count;
	profile->branches.rows[id].mispredicted += row->mispredicted;
	profile->branches.rows[id].cycles += row->cycles;
}

/* False if the path has a new step, and the profile has no room for one. */
static bool find_steps(struct drain *drain, uint32_t pid, const struct path_row *row, uint32_t *id)
{
	struct table *steps = &drain->profile->steps.table;

	*id = 0;
	for (uint32_t i = MIN(row->key.depth, MAX_BRANCHES); i--;) {
		if (!row->steps[i].from && !row->steps[i].to)
			continue;

		struct step step = {
			.from = drain_code(drain, pid, row->time, row->steps[i].from),
			.to = drain_code(drain, pid, row->time, row->steps[i].to),
			.older = *id,
		};

		*id = steps->count < MOST_STEPS ? table_intern(steps, &step)
						: table_find(steps, &step);
		if (!*id)
			return false;
	}
	return true;
}

static void add_path(struct drain *drain, const struct runners *runners, const struct path_row *row)
{
	const struct runner_row *runner = runner_of(runners, row->owner);
	uint64_t address = row->key.address;
	uint32_t pid = runner->pid, step;
	struct stacked_samples stacked = {
		.time = row->time,
		.ip = row->key.ip,
		/* A memory sample that is cut short is counted with its access. */
		.count = address ? 0 : row->samples,
		.pid = pid,
		.stack = row->key.stack,
		/* Branch events come last in a plan. */
		.event = address ? drain->plan->memory_event : drain->plan->events.count - 1,
	};

	if (!drain_has_room(drain) || !find_steps(drain, pid, row, &step)) {
		drain->profile->info.unplaced += row->samples;
		return;
	}
	table_get(&drain->profile->paths, .code = drain_code(drain, pid, row->time, row->key.ip),
		  .step = step, .stack = drain_stack(drain, &stacked),
		  .task = task_of(drain, runners, row->owner),
		  .line = drain_line(drain, pid, address),
		  .offset = address % arch_host()->line_size)
		->samples += row->samples;
}

int drain_branches(struct drain *drain)
{
	const struct sampler *bpf = drain->loader->bpf;
	const struct branch_settings *sizes = &bpf->rodata->branch_settings;
	cleanup(window_close) struct mapped_rows owners = {};
	cleanup(window_close) struct mapped_rows pairs = {};
	cleanup(window_close) struct mapped_rows paths = {};
	autofree uint32_t *tasks = xcalloc(sizes->runners, sizeof(*tasks));

	if (!window_open(&owners, drain, bpf->maps.runner_rows, sizes->runners) ||
	    !window_open(&pairs, drain, bpf->maps.pair_rows, sizes->pairs) ||
	    !window_open(&paths, drain, bpf->maps.path_rows, sizes->paths))
		return fail("cannot read the BPF maps of branches: %m. Check the memory limit.");

	struct runners runners = { owners.rows, sizes->runners,
				   drain->generation * sizes->runners + 1, tasks };

	for (uint32_t i = 0; i < sizes->pairs; i++) {
		struct pair_row *row = (struct pair_row *)pairs.rows + i;

		if (row->owner) {
			add_pair(drain, &runners, row);
			*row = (struct pair_row){};
		}
	}
	for (uint32_t i = 0; i < sizes->paths; i++) {
		struct path_row *row = (struct path_row *)paths.rows + i;

		if (row->owner) {
			add_path(drain, &runners, row);
			row->owner = 0;
		}
	}
	for (uint32_t i = 0; i < runners.count; i++)
		runners.rows[i].owner = 0;
	return 0;
}
