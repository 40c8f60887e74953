#include "collect/host/memory_nodes.h"

#include <glob.h>
#include <string.h>

#include "base/alloc.h"
#include "base/file.h"

/* Each node's folder links to the blocks of memory that it holds: node/node1/memory36. */
void memory_nodes_init(struct memory_nodes *nodes, const char *root)
{
	autofree char *size = file_text("%s/memory/block_size_bytes", root);
	autofree char *pattern = xasprintf("%s/node/node[0-9]*/memory[0-9]*", root);
	cleanup(globfree) glob_t links = {};

	*nodes = (struct memory_nodes){ .block_size = size ? strtoull(size, NULL, 16) : 0 };
	table_init(&nodes->blocks.table, sizeof(struct memory_block), sizeof(uint64_t));
	if (glob(pattern, GLOB_NOSORT, NULL, &links))
		return;
	for (size_t i = 0; i < links.gl_pathc; i++) {
		char *rest = links.gl_pathv[i] + strlen(root) + strlen("/node/node");
		uint64_t node = strtoull(rest, &rest, 10);
		uint64_t block = strtoull(rest + strlen("/memory"), NULL, 10);

		if (node < 64)
			table_get(&nodes->blocks, .number = block)->nodes |= 1ULL << node;
	}
}

void memory_nodes_deinit(struct memory_nodes *nodes)
{
	table_deinit(&nodes->blocks.table);
}

uint64_t memory_nodes_at(const struct memory_nodes *nodes, uint64_t physical)
{
	if (!physical || !nodes->block_size)
		return 0;

	uint64_t number = physical / nodes->block_size;
	uint64_t mask = nodes->blocks.rows[table_find(&nodes->blocks.table, &number)].nodes;

	/* A block that two nodes share does not say which of them has the address. */
	return mask & (mask - 1) ? 0 : mask;
}
