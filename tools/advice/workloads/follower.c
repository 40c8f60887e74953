/* Aligning only `received` would bring `retries` onto its line. */
/* Fix: split-struct */
#include "workload.h"

struct link {
	long sent;
	char name[48];
	long received;
	long retries;
};

struct link uplink LINE_START;

static void step(int id)
{
	if (id) {
		BUMP(uplink.received);
	} else {
		BUMP(uplink.sent);
		BUMP(uplink.retries);
	}
}
