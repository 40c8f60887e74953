#include "analyze/findings/groups.h"

#include <string.h>

#include "analyze/findings/clusters.h"
#include "analyze/findings/judge.h"
#include "analyze/findings/sites.h"
#include "analyze/findings/transfers.h"
#include "thresholds.h"

struct cluster_member {
	uint32_t cluster, line; /* of the gathered lines */
	double samples;
};

/* An instruction's samples on a group's lines. */
struct code_usage {
	uint32_t code;
	/* End of key. */
	uint64_t samples, due;
};

struct grouping {
	const struct gathered *gathered;
	const struct finding **listed;
	uint64_t *row_samples; /* by code: those of all its rows */
};

static int compare_members(const void *a, const void *b)
{
	const struct cluster_member *x = a, *y = b;

	return COMPARE(x->cluster, y->cluster) ?: COMPARE(x->line, y->line);
}

static void add_line(struct finding *group, struct group_evidence *evidence,
		     const struct gathered *gathered, uint32_t id)
{
	const struct line_group *line = &gathered->groups.rows[id];
	bool written = false;

	for (uint32_t i = 0; i < line->count; i++) {
		const struct placed_access *placed = &gathered->accesses[line->first + i];

		vec_push(&group->accesses, *placed);
		written |= placed->row->seen[SEEN_WRITES] != 0;
	}

	struct finding alone = { .accesses = { .items = group->accesses.items +
							group->accesses.count - line->count,
					       .count = line->count } };

	evidence->chance += chance_of(gathered->profile, gathered->scale, &alone);
	evidence->lines++;
	evidence->written_lines += written;
}

/*
 * A line gets rows only once it has shown a sign of sharing, so the totals of the instructions hold
 * more. Those of one that has rows on no other lines are the group's own.
 */
static void add_instructions(struct finding *group, struct group_evidence *evidence,
			     const struct grouping *grouping)
{
	TABLE(struct code_usage) codes;
	uint64_t busiest = 0, in_rows = group->seen[SEEN_SAMPLES];

	table_init(&codes.table, sizeof(struct code_usage), sizeof(uint32_t));
	vec_for_each(placed, &group->accesses) {
		struct code_usage *usage = table_get(&codes, .code = placed->row->code);

		usage->samples += placed->row->seen[SEEN_SAMPLES];
		usage->due += access_due_samples(placed->row);
	}
	table_for_each(id, &codes) {
		const struct code_usage *usage = &codes.rows[id];
		const struct site *totals = totals_of(grouping->gathered, usage->code);
		uint64_t samples = MAX(totals->seen[SEEN_SAMPLES], usage->samples);

		if (!group->code || usage->samples > busiest) {
			group->code = usage->code;
			busiest = usage->samples;
		}
		evidence->samples += samples;
		evidence->probes += totals->seen[SEEN_PROBES];
		evidence->handoffs += totals->seen[SEEN_HANDOFFS];
		evidence->revisits += totals->revisits;
		if (samples == usage->samples ||
		    usage->samples != grouping->row_samples[usage->code])
			continue;
		group->seen[SEEN_SAMPLES] += samples - usage->samples;
		group->due.seen[SEEN_SAMPLES] +=
			MAX(site_due_samples(totals), usage->due) - usage->due;
		group->seen[SEEN_PROBES] += group->seen[SEEN_PROBES] ? samples - usage->samples : 0;
	}
	table_deinit(&codes.table);
	evidence->probes = MAX(evidence->probes, evidence->seen[SEEN_PROBES]);
	evidence->all_lines = evidence->lines * group->seen[SEEN_SAMPLES] / MAX(in_rows, 1);
	group->complete = in_rows * 2 >= group->seen[SEEN_SAMPLES];
	if (group->seen[SEEN_SAMPLES] > in_rows)
		group->percent =
			100.0 * group->due.seen[SEEN_SAMPLES] / MAX(grouping->gathered->whole, 1);
}

/*
 * The kernel's accesses are never probed, so nothing shows that they suffer from what probes saw.
 * A copy loop, for one, is slow on any line.
 */
static void keep_probed_side(struct finding *group, const struct profile *profile)
{
	bool probed = false;
	size_t kept = 0;

	vec_for_each(placed, &group->accesses)
		probed |= placed->row->seen[SEEN_PROBES] != 0;
	vec_for_each(placed, &group->accesses)
		if (!probed || !profile->codes.rows[placed->row->code].kernel)
			group->accesses.items[kept++] = *placed;
	group->accesses.count = kept;
}

/* Hardware lists every line that perf would. */
static bool stands_alone(const struct grouping *grouping, const struct cluster_member *member,
			 double least_samples)
{
	return grouping->listed[member->line] &&
	       (grouping->gathered->hardware || member->samples >= least_samples);
}

static bool hardware_finds(const struct gathered *gathered, const struct finding *group,
			   uint64_t transfers_elsewhere)
{
	return group->line_count >= MANY_LINES &&
	       (finding_transfers(gathered, group) >= MAX(LEAST_SIGNS, transfers_elsewhere) ||
		writes_contend(gathered, group, GROUP_HANDOFFS));
}

static void consider_cluster(finding_list *groups, const struct grouping *grouping,
			     const struct cluster_member *first, const struct cluster_member *end)
{
	const struct gathered *gathered = grouping->gathered;
	struct finding group = { .kind = FINDING_SITE,
				 .size = profile_line_size(gathered->profile) };
	struct group_evidence evidence = {};
	uint64_t contended = 0, signs_elsewhere = 0;
	double hot = 0;

	for (const struct cluster_member *member = first; member < end; member++)
		hot += end - first < MANY_LINES ? 0 : HOT_MEMBER * member->samples;
	for (const struct cluster_member *member = first; member < end; member++) {
		const struct finding *line = grouping->listed[member->line];

		if (stands_alone(grouping, member, hot)) {
			signs_elsewhere += finding_transfers(gathered, line);
			continue;
		}
		contended += line && line->contention == CONTENTION_SHOWN;
		add_line(&group, &evidence, gathered, member->line);
	}
	keep_probed_side(&group, gathered->profile);
	finding_add_up(&group, gathered);
	memcpy(evidence.seen, group.seen, sizeof(group.seen));
	add_instructions(&group, &evidence, grouping);
	evidence.may_lock = may_hold_lock(gathered->profile, &group);
	group.line_count = evidence.lines;

	bool found = gathered->hardware ? hardware_finds(gathered, &group, signs_elsewhere)
					: contended >= MANY_LINES ||
						  group_is_contended(gathered->scale, &evidence);

	/* Threads that only read do not contend, but a HITM proves a write that was not sampled. */
	if (group.line_count < 2 || !found ||
	    !(judge(gathered->profile, &group) || gathered->hardware)) {
		vec_free(&group.accesses);
		return;
	}
	for (const struct cluster_member *member = first; member < end; member++)
		if (!stands_alone(grouping, member, hot))
			grouping->listed[member->line] = NULL;
	describe_site(&group, gathered);
	vec_push(groups, group);
}

finding_list find_groups(const struct finding **listed, const struct gathered *gathered)
{
	autofree uint32_t *clusters = cluster_lines(gathered);
	autofree uint64_t *row_samples =
		xcalloc(gathered->profile->codes.count + 1, sizeof(*row_samples));
	autofree VEC(struct cluster_member) members = {};
	struct grouping grouping = { gathered, listed, row_samples };
	finding_list groups = {};

	table_for_each(id, &gathered->groups) {
		const struct line_group *line = &gathered->groups.rows[id];
		struct cluster_member member = { clusters[id], id, 0 };

		for (uint32_t i = 0; i < line->count; i++) {
			const struct access *access = gathered->accesses[line->first + i].row;

			member.samples += access->seen[SEEN_SAMPLES];
			row_samples[access->code] += access->seen[SEEN_SAMPLES];
		}
		if (member.cluster)
			vec_push(&members, member);
	}
	vec_sort(&members, compare_members);
	for (size_t first = 0, end = 0; first < members.count; first = end) {
		while (end < members.count &&
		       members.items[end].cluster == members.items[first].cluster)
			end++;
		if (end - first > 1)
			consider_cluster(&groups, &grouping, members.items + first,
					 members.items + end);
	}
	return groups;
}
