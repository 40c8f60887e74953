/* Any bytes, taken for the code of a function, of each architecture. */
#include "arch/dataflow.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void follow(const struct arch *arch, const uint8_t *data, size_t size)
{
	struct code_bytes code = { 0x1000, MIN(size, MAX_FUNCTION_SIZE), data, arch };
	cleanup(flowgraph_deinit) struct flowgraph graph;
	autofree choice_list choices = {};
	struct sum address;

	flowgraph_init(&graph, &code);

	struct dataflow *flow = dataflow_create(&graph, 0);

	for (uint32_t vertex = 0; flow && vertex < graph.vertices.count; vertex++) {
		if (graph.vertices.items[vertex].rank && !flowgraph_dominates(&graph, 0, vertex))
			abort();
		if (dataflow_address(flow, vertex, &address))
			dataflow_choices(flow, address.terms[0].unknown, &choices);
	}
	dataflow_destroy(flow);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	follow(arch_from_name("x86_64"), data, size);
	follow(arch_from_name("aarch64"), data, size);
	return 0;
}
