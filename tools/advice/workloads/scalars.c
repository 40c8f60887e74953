/* A counter for each thread, in an array. */
#include "workload.h"

long hits[2] LINE_START;

static void step(int id)
{
	BUMP(hits[id]);
}
