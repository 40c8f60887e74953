/* Two objects that malloc() puts on one line, if it can. */
/* Fix: pad-struct */
#define HAS_SETUP
#include "workload.h"

struct session {
	long hits;
};

struct session *sessions[2] LINE_START;

static void setup(void)
{
	for (int tries = 0; tries < 16; tries++) {
		sessions[0] = sessions[1];
		sessions[1] = malloc(sizeof(struct session));
		if ((uintptr_t)sessions[0] / 64 == (uintptr_t)sessions[1] / 64)
			break;
	}
}

static void step(int id)
{
	BUMP(sessions[id]->hits);
}
