/* Each thread's members alternate with the other's. */
/* Fix: split-struct */
#include "workload.h"

struct queue {
	long pushed;
	long popped;
	long full;
	long empty;
};

struct queue queue LINE_START;

static void step(int id)
{
	if (id) {
		BUMP(queue.popped);
		BUMP(queue.empty);
	} else {
		BUMP(queue.pushed);
		BUMP(queue.full);
	}
}
