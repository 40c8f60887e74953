/* Two variables that the linker puts side by side, in either order. */
#include "workload.h"

long opened __attribute__((section("gauges"), aligned(16)));
long closed __attribute__((section("gauges"), aligned(16)));
char start[0] __attribute__((section("gauges"))) LINE_START;

static void step(int id)
{
	if (id)
		BUMP(closed);
	else
		BUMP(opened);
}
