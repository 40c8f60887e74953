/* Two members of one object on the heap. */
/* Fix: split-struct */
#define HAS_SETUP
#include "workload.h"

struct ring {
	long head;
	long tail;
};

struct ring *ring LINE_START;

static void setup(void)
{
	ring = malloc(sizeof(*ring));
}

static void step(int id)
{
	if (id)
		BUMP(ring->tail);
	else
		BUMP(ring->head);
}
