#include "analyze/findings/transfers.h"

#include <string.h>

#include "analyze/findings/judge.h"
#include "thresholds.h"

/* A hit in the L3 cache, with a HITM or, on Zen 3, as a transfer. */
#define OWN_L3 (MEM_BIT(MEM_HITM_LOCAL) | MEM_BIT(MEM_LOAD_LLC))
#define NO_MISS (MEM_BIT(MEM_LOAD_L1) | MEM_BIT(MEM_STORE_L1_HIT) | MEM_BIT(MEM_STORE_UNCACHED))

struct process_threads {
	uint32_t pid;
	/* End of key. */
	uint32_t tid;
	bool several;
};

typedef TABLE(struct process_threads) process_table;

/* IBS has one source for all the caches of a core complex, the core's own L3 among them. */
static bool is_from_ibs(const struct profile *profile)
{
	table_for_each(id, &profile->events)
		if (strstr(profile_text(profile, profile->events.rows[id].name), "ibs_op"))
			return true;
	return false;
}

static void list_processes(process_table *processes, const struct profile *profile)
{
	table_init(&processes->table, sizeof(struct process_threads), sizeof(uint32_t));
	table_for_each(id, &profile->tasks) {
		const struct task *task = &profile->tasks.rows[id];
		struct process_threads *process =
			table_get(processes, .pid = task->pid, .tid = task->tid);

		process->several |= !task->tid || process->tid != task->tid;
	}
}

static bool has_writer_and_rival(const struct gathered *gathered, const struct line_group *line)
{
	const struct placed_access *accesses = &gathered->accesses[line->first];
	bool writer = false, rival = false;

	for (uint32_t i = 0; i < line->count; i++) {
		writer |= (accesses[i].row->kind & ACCESS_STORE) != 0;
		rival |= access_thread(gathered->profile, accesses[i].row) !=
			 access_thread(gathered->profile, accesses->row);
	}
	return writer && rival;
}

/* A thread that moves to another core fetches each of its lines from the old one, once. */
static bool has_only_moved(const struct gathered *gathered, const struct line_group *line,
			   const process_table *processes)
{
	uint64_t transfers = 0;

	for (uint32_t i = 0; i < line->count; i++) {
		const struct access *access = gathered->accesses[line->first + i].row;
		const struct task *task = &gathered->profile->tasks.rows[access->task];

		if (!task->tid ||
		    processes->rows[table_find(&processes->table, &task->pid)].several)
			return false;
		transfers += row_transfers(gathered, access);
	}
	return line->space == SPACE_PRIVATE && transfers < LEAST_SIGNS;
}

void discount_transfers(struct gathered *gathered)
{
	bool ibs = is_from_ibs(gathered->profile);
	process_table processes;

	list_processes(&processes, gathered->profile);
	table_for_each(id, &gathered->groups) {
		struct line_group *line = &gathered->groups.rows[id];

		if (ibs && !has_writer_and_rival(gathered, line))
			line->discounted = OWN_L3;
		if (has_only_moved(gathered, line, &processes))
			line->discounted = MEM_CONTENDED;
	}
	table_deinit(&processes.table);
}

uint64_t row_transfers(const struct gathered *gathered, const struct access *access)
{
	uint32_t discounted =
		gathered->groups.rows[gathered->group_of_line[access->line]].discounted;

	return access->mem_class & gathered->displayed && !(access->mem_class & discounted)
		       ? access->seen[SEEN_SAMPLES]
		       : 0;
}

uint64_t finding_transfers(const struct gathered *gathered, const struct finding *finding)
{
	uint64_t transfers = 0;

	vec_for_each(placed, &finding->accesses)
		transfers += row_transfers(gathered, placed->row);
	return transfers;
}

uint64_t row_missed_writes(const struct access *access)
{
	return access->kind & ACCESS_STORE && !(access->mem_class & NO_MISS)
		       ? access->seen[SEEN_SAMPLES]
		       : 0;
}

uint64_t finding_missed_writes(const struct finding *finding)
{
	uint64_t missed = 0;

	vec_for_each(placed, &finding->accesses)
		missed += row_missed_writes(placed->row);
	return missed;
}

bool writes_contend(const struct gathered *gathered, const struct finding *finding,
		    double least_handoffs)
{
	const uint64_t *seen = finding->seen;

	return gathered->writes_count && finding_missed_writes(finding) >= LEAST_SIGNS &&
	       seen[SEEN_HANDOFFS] >= MAX(least_handoffs, GROUP_HANDOFF_SHARE * seen[SEEN_SAMPLES]);
}

uint64_t signs_of(const struct gathered *gathered, const struct access *access)
{
	if (!gathered->hardware)
		return access_signs(access);

	bool missed = gathered->writes_count && row_missed_writes(access);

	return MAX(row_transfers(gathered, access), missed * access->seen[SEEN_HANDOFFS]);
}
