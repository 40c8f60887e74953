/* Each thread has members on both lines of a struct. */
/* Fix: split-struct */
#include "workload.h"

struct port {
	long rx_packets;
	long tx_packets;
	char name[48];
	long tx_bytes;
	long rx_bytes;
};

struct port port LINE_START;

static void step(int id)
{
	if (id) {
		BUMP(port.tx_packets);
		BUMP(port.tx_bytes);
	} else {
		BUMP(port.rx_packets);
		BUMP(port.rx_bytes);
	}
}
