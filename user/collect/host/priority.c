#include "collect/host/priority.h"

#include <math.h>
#include <sched.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include "base/alloc.h"
#include "base/file.h"

/* The scheduler's weight grows by this factor for each step of nice. */
#define WEIGHT_STEP 1.25

void priority_init(struct priority *priority)
{
	*priority = (struct priority){
		.managed = sched_getscheduler(0) == SCHED_OTHER && !getpriority(PRIO_PROCESS, 0),
		.cpu_count = get_nprocs(),
	};
	priority_follow_load(priority);
}

void priority_follow_load(struct priority *priority)
{
	autofree char *load = priority->managed ? file_text("/proc/loadavg") : NULL;
	char *slash = load ? strchr(load, '/') : NULL;
	const char *runnable = slash ? memrchr(load, ' ', slash - load) : NULL;

	if (!runnable)
		return;

	double rivals = (strtod(runnable, NULL) - 1) / priority->cpu_count;
	int nice = -(int)(log(MAX(rivals, 1)) / log(WEIGHT_STEP));

	if (nice != priority->nice)
		priority->managed = !setpriority(PRIO_PROCESS, 0, nice);
	priority->nice = nice;
}
