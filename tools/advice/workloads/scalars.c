/* A counter for each thread, in an array. */
/* Fix: pad-elements */
#include "workload.h"

LINE_START long hits[2];

static void step(int id)
{
	BUMP(hits[id]);
}
