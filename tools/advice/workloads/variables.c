/* Two variables that the linker puts side by side, in either order. */
/* Fix: pad-variables */
#include "workload.h"

#define GAUGE __attribute__((section("gauges")))

GAUGE volatile long opened;
GAUGE _Atomic long closed;
GAUGE char start[0] LINE_START;

static void step(int id)
{
	if (id)
		closed++;
	else
		BUMP(opened);
}
