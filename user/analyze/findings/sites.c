#include "analyze/findings/sites.h"

#include <string.h>

#include "analyze/findings/judge.h"
#include "analyze/findings/transfers.h"
#include "arch/sum.h"
#include "thresholds.h"

#define LONGEST_STRIDE 65536

/* An access on a listed line. */
struct listed_access {
	struct placed_access placed;
	const struct finding *line;
};

static uint64_t stride_of(const struct finding *site, const struct profile *profile)
{
	struct first_address {
		uint64_t thread, address;
	};
	TABLE(struct first_address) firsts;
	uint64_t stride = 0;

	table_init(&firsts.table, sizeof(struct first_address), sizeof(uint64_t));
	vec_for_each(placed, &site->accesses) {
		const struct access *access = placed->row;

		if (access->code != site->code)
			continue;

		uint64_t address = profile->lines.rows[access->line].address + access->offset;
		uint64_t first =
			table_get(&firsts, access_thread(profile, access), address)->address;

		stride = common_stride(stride, address - first);
	}
	table_deinit(&firsts.table);
	/* A few addresses have a common divisor by chance. */
	return site->line_count >= MANY_LINES && stride <= LONGEST_STRIDE ? stride : 0;
}

void describe_site(struct finding *site, const struct gathered *gathered)
{
	const struct access *best = NULL;

	/* The busiest of its rows stands for all, one with a name if any has one. */
	vec_for_each(placed, &site->accesses) {
		const struct access *row = placed->row;

		if (row->code != site->code)
			continue;
		site->access_kind |= row->kind;
		if (!best ||
		    (COMPARE(!!row->field, !!best->field)
			     ?: COMPARE(row->seen[SEEN_SAMPLES], best->seen[SEEN_SAMPLES])) > 0)
			best = row;
	}
	if (!best)
		return;
	site->ip = best->ip;
	site->line = best->line;
	site->field = best->field;
	site->stride = stride_of(site, gathered->profile);
	if (site->verdict == VERDICT_UNKNOWN)
		site->doubt = DOUBT_TOO_FEW;
}

static int compare_listed(const void *a, const void *b)
{
	const struct listed_access *x = a, *y = b;

	return COMPARE(x->placed.row->code, y->placed.row->code) ?: COMPARE(x->line, y->line) ?: COMPARE(x->placed.row, y->placed.row);
}

/* It takes the verdict of the lines on which it has the most signs. */
static void consider_site(finding_list *sites, const struct gathered *gathered,
			  const struct listed_access *first, const struct listed_access *end)
{
	const struct profile *profile = gathered->profile;
	struct finding site = { .kind = FINDING_SITE,
				.size = profile_line_size(profile),
				.redundant = true,
				.complete = true,
				.code = first->placed.row->code };
	const struct site *totals = totals_of(gathered, site.code);
	uint32_t counted = 0;
	double weights[VERDICT_COUNT] = {}, all_signs = 0;

	for (const struct listed_access *access = first; access < end; access++) {
		double signs = signs_of(gathered, access->placed.row);

		if (signs && counted != access->line->line) {
			counted = access->line->line;
			site.line_count++;
		}
		weights[access->line->verdict] += signs;
		site.false_share += signs * access->line->false_share;
		all_signs += signs;
	}
	if (all_signs < LEAST_SIGNS)
		return;
	site.false_share /= all_signs;
	for (int verdict = 0; verdict < VERDICT_COUNT; verdict++)
		if (weights[verdict] > weights[site.verdict])
			site.verdict = verdict;
	for (const struct listed_access *access = first; access < end; access++)
		vec_push(&site.accesses, access->placed);
	finding_add_up(&site, gathered);
	describe_site(&site, gathered);
	/* Its samples on other lines are only in its totals. */
	if (totals->seen[SEEN_SAMPLES] > site.seen[SEEN_SAMPLES]) {
		memcpy(site.seen, totals->seen, SEEN_NEARBY * sizeof(*site.seen));
		site.due.seen[SEEN_SAMPLES] = site_due_samples(totals);
		site.percent = 100.0 * site_due_samples(totals) / MAX(gathered->whole, 1);
	}
	vec_push(sites, site);
}

void add_sites(finding_list *sites, const struct finding *const *listed,
	       const struct gathered *gathered)
{
	autofree bool *in_group = xcalloc(gathered->profile->codes.count + 1, sizeof(*in_group));
	autofree VEC(struct listed_access) rows = {};

	vec_for_each(group, sites)
		in_group[group->code] = true;
	table_for_each(id, &gathered->groups) {
		if (!listed[id] || listed[id]->verdict == VERDICT_UNKNOWN)
			continue;
		vec_for_each(placed, &listed[id]->accesses)
			if (!in_group[placed->row->code])
				vec_push(&rows, (struct listed_access){ *placed, listed[id] });
	}
	vec_sort(&rows, compare_listed);
	for (size_t first = 0, end = 0; first < rows.count; first = end) {
		while (end < rows.count &&
		       rows.items[end].placed.row->code == rows.items[first].placed.row->code)
			end++;
		consider_site(sites, gathered, rows.items + first, rows.items + end);
	}
}
