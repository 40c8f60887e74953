/* Which NUMA node holds a physical address. */
#pragma once

#include <stdint.h>

#include "base/table.h"

#define NODE_SYSFS "/sys/devices/system"

struct memory_block {
	uint64_t number;
	/* End of key. */
	uint64_t nodes; /* a mask */
};

/* All zeros knows no address. */
struct memory_nodes {
	uint64_t block_size;
	TABLE(struct memory_block) blocks;
};

void memory_nodes_init(struct memory_nodes *nodes, const char *root);
void memory_nodes_deinit(struct memory_nodes *nodes);

/* The node as a mask; 0 if it is unknown, as it is for address 0 and for nodes past 63. */
uint64_t memory_nodes_at(const struct memory_nodes *nodes, uint64_t physical);
