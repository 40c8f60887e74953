/* Estimates what each finding costs, and what all of them do. */
#pragma once

#include "analyze/findings/caveats.h"
#include "analyze/findings/gather.h"

/* As the members of struct findings. */
struct run_cost {
	struct cost cost;
	double missed, cores;
};

struct run_cost price_findings(finding_list *all, const struct gathered *gathered,
			       const caveat_list *caveats);
