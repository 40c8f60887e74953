/* The threads take alternate elements of a long array. */
/* Fix: use-blocks */
#include "workload.h"

#define CELLS 256
#define IN_BLOCKS 0

long cells[CELLS] __attribute__((aligned(4096)));

static void step(int id)
{
	for (int i = 0; i < CELLS / 2; i++)
		BUMP(cells[IN_BLOCKS ? id * CELLS / 2 + i : 2 * i + id]);
}
