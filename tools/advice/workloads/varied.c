/* Members of every form, which the new declaration must keep. One is aligned already. */
/* Fix: split-struct, put `_Alignas(128)` on `served`. */
#include <stdatomic.h>

#include "workload.h"

typedef struct {
	const char *const name;
	int (*handlers[2])(const void *, ...);
	void (*done)(void);
	unsigned int ready : 1, mode : 3;
	union {
		short port;
		char tag[2][3];
	};
	enum {
		IDLE,
		BUSY = 4
	} state;
	alignas(64) atomic_ulong accepted;
	_Atomic unsigned int served;
	struct {
		float load;
	} recent;
} server_t;

server_t server;

static void step(int id)
{
	if (id)
		server.served++;
	else
		server.accepted++;
}
