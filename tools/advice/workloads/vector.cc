// An object for each thread, in a std::vector.
// Fix: pad-struct
#define HAS_SETUP
#include <atomic>
#include <vector>

#include "workload.h"

struct Worker {
	std::atomic<long> done;
};

std::vector<Worker> workers LINE_START;

static void setup()
{
	workers = std::vector<Worker>(2);
}

static void step(int id)
{
	workers[id].done++;
}
