/* Two threads write two members. */
#include "workload.h"

struct counters {
	long requests;
	long errors;
};

struct counters counters LINE_START;

static void step(int id)
{
	if (id)
		BUMP(counters.errors);
	else
		BUMP(counters.requests);
}
