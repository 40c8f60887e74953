/* One thread only reads, beside what the other writes. */
/* Fix: split-struct */
#include "workload.h"

struct config {
	volatile long limit;
	long generation;
};

struct config config LINE_START;

static void step(int id)
{
	if (id)
		(void)config.limit;
	else
		BUMP(config.generation);
}
