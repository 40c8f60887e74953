#include "report/report.h"

struct report report_create(const struct profile *profile, const struct report_options *options,
			    struct machine *machine)
{
	struct findings *findings = NULL;

	/* What `annotate` shows of a profile without code samples is its accesses. */
	if (options->view == VIEW_CACHELINES ||
	    (options->view == VIEW_ANNOTATE && !profile->hits.count)) {
		findings = xcalloc(1, sizeof(*findings));
		findings_init(findings, profile, &options->findings);
	}
	return (struct report){ profile, options, machine, findings };
}

void report_destroy(struct report *report)
{
	autofree struct findings *findings = (struct findings *)take(report->findings);

	if (findings)
		findings_deinit(findings);
}

struct cost *costs_with_repeats(const struct findings *findings)
{
	const finding_list *all = &findings->all;
	struct cost *sums = xcalloc(all->count + 1, sizeof(*sums));

	for (size_t i = 0; i < all->count; i++)
		sums[i] = all->items[i].cost;
	vec_for_each(finding, all) {
		if (!finding->repeats || finding->cost.reason)
			continue;

		struct cost *sum = &sums[finding->repeats - all->items];

		sum->estimate = MIN(sum->estimate + finding->cost.estimate, 100);
		sum->low = MIN(sum->low + finding->cost.low, 100);
		sum->high = MIN(sum->high + finding->cost.high, 100);
	}
	return sums;
}

caveat_list report_caveats(const struct report *report)
{
	return list_caveats(report->profile,
			    report->options->view == VIEW_CACHELINES &&
				    report->profile->info.contents & CONTENT_CACHELINES);
}
