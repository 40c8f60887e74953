/* Built without debug information. probe.h explains the output. */
#include "probe.h"

long table[32], total;

int main(void)
{
	GLOBAL(table[9], "table+0x48");
	GLOBAL(total, "total");
	wait_to_be_examined();
	return 0;
}
