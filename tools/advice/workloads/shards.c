/* A struct for each thread, in an array. */
/* Fix: pad-struct */
#include "workload.h"

struct shard {
	long hits;
	long misses;
	long bytes;
};

struct shard shards[2] LINE_START;

static void step(int id)
{
	BUMP(shards[id].misses);
}
