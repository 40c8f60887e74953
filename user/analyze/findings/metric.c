#include "analyze/findings/metric.h"

uint32_t hardware_metric(const struct profile *profile, enum display display)
{
	static const uint32_t metrics[] = {
		[DISPLAY_TOTAL] = MEM_ANY_HITM,
		[DISPLAY_LOCAL] = MEM_BIT(MEM_HITM_LOCAL),
		[DISPLAY_REMOTE] = MEM_BIT(MEM_HITM_REMOTE),
		[DISPLAY_PEER] = MEM_ANY_PEER,
	};
	const struct profile_info *info = &profile->info;

	if (!has_mem_classes(profile))
		return 0;
	if (display != DISPLAY_TOTAL || counters_sum(info->totals, MEM_ANY_HITM))
		return metrics[display];

	uint64_t peers = counters_sum(info->totals, MEM_ANY_PEER);

	if (info->totals[MEM_TRANSFER] > peers)
		return MEM_BIT(MEM_TRANSFER);
	return peers ? MEM_ANY_PEER : MEM_ANY_HITM;
}

uint32_t ranking_metric(const struct profile *profile, enum display display)
{
	return has_both_sources(profile) && display == DISPLAY_TOTAL
		       ? 0
		       : hardware_metric(profile, display);
}

void counters_add(uint64_t counters[MEM_COUNTER_COUNT], const struct access *access)
{
	for (int i = 0; i < MEM_COUNTER_COUNT; i++)
		if (access->mem_class & MEM_BIT(i))
			counters[i] += access->seen[SEEN_SAMPLES];
}

uint64_t counters_sum(const uint64_t counters[MEM_COUNTER_COUNT], uint32_t mask)
{
	uint64_t sum = 0;

	for (int i = 0; i < MEM_COUNTER_COUNT; i++)
		if (mask & MEM_BIT(i))
			sum += counters[i];
	return sum;
}
