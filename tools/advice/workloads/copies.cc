// Both threads copy one shared pointer.
// Fix: reference-count, borrow
#include <memory>

#include "workload.h"

std::shared_ptr<long> limit LINE_START = std::shared_ptr<long>(new long(3));

static void step(int)
{
	std::shared_ptr<long> copy = limit;

	asm volatile("" : : "r"(copy.get()) : "memory");
}
