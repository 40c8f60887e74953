/* Each thread sweeps its own half of an array, and the halves meet inside a line. */
/* Fix: align-blocks */
#include "workload.h"

#define ROWS 12
#define GRAIN 1

long heat[64] __attribute__((aligned(128)));

static void step(int id)
{
	long *half = heat + id * ((ROWS + GRAIN - 1) / GRAIN * GRAIN);

	for (int row = 0; row < ROWS; row++)
		BUMP(half[row]);
}
