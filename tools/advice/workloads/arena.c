/* Both threads allocate from one of glibc's arenas. */
/* Fix: allocator */
#define HAS_SETUP
#include <malloc.h>

#include "workload.h"

static void setup(void)
{
	mallopt(M_ARENA_MAX, 1);
}

static void step(int id)
{
	void *volatile block = malloc(2000 + id);

	free(block);
}
