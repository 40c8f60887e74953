/* A producer and a consumer, whose indexes have names that say nothing. */
/* Fix: queue */
#include "workload.h"

volatile struct {
	unsigned long made, taken;
} counts LINE_START;

static void step(int id)
{
	unsigned long waiting = counts.made - counts.taken;

	if (id && waiting)
		BUMP(counts.taken);
	else if (!id && waiting < 1024)
		BUMP(counts.made);
}
