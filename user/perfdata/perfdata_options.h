/* What the user asks of a perf.data. */
#pragma once

#include "profile/filter.h"

struct perfdata_options {
	unsigned int contents;	      /* what to aggregate, as a mask of enum profile_content */
	bool pool_branches;	      /* give branches a task with only a comm: far fewer rows */
	struct profile_filter filter; /* only the samples that pass it are counted */
};
