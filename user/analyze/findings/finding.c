#include "analyze/findings/finding.h"

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[VERDICT_COUNT] = {
		[VERDICT_UNKNOWN] = "unknown",
		[VERDICT_FALSE] = "false-sharing",
		[VERDICT_TRUE] = "true-sharing",
		[VERDICT_MIXED] = "mixed",
	};

	return names[verdict];
}

uint64_t finding_samples_in(const struct finding *finding, uint32_t classes)
{
	uint64_t samples = 0;

	vec_for_each(placed, &finding->accesses)
		if (placed->row->mem_class & classes)
			samples += placed->row->seen[SEEN_SAMPLES];
	return samples;
}
