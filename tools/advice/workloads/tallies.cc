// A counter for each thread, in a library's array.
// Fix: pad-elements
#include <array>
#include <atomic>

#include "workload.h"

LINE_START std::array<std::atomic<long>, 2> tallies;

static void step(int id)
{
	tallies[id]++;
}
