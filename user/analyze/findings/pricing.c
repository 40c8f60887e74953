#include "analyze/findings/pricing.h"

#include "thresholds.h"

static struct cost from_share(double percent)
{
	return (struct cost){ percent, percent / 2, MIN(100, 1.5 * percent), NULL };
}

void price_findings(struct findings *findings, const struct gathered *gathered)
{
	const struct profile_info *info = &gathered->profile->info;
	const char *reason = gathered->hardware || !gathered->whole
				     ? "These samples do not say how the CPU time was spent."
				     : NULL;
	double total = 0;

	vec_for_each(finding, &findings->all) {
		finding->basis.stalled = reason ? 0 : finding->percent;
		finding->cost = from_share(finding->basis.stalled);
		finding->cost.reason = reason;
		total += finding->redundant ? 0 : finding->basis.stalled;
	}
	findings->cost = from_share(MIN(total, 100));
	findings->cost.reason = reason;
	findings->missed = reason ? 0 : MIN(100, 100 * LEAST_SIGNS / gathered->whole);
	findings->cores = info->sampled_ns ? (double)info->cpu_time_ns / info->sampled_ns : 0;
}
