/* The memory that the loader would set aside for the timer engine's maps on larger hosts. */
#include "collect/engines/engines.h"
#include "collect/sampler/loader.h"

int main(void)
{
	static const unsigned int cpu_counts[] = { 2, 16, 64, 256 };
	const struct collect_options options = { .engine = ENGINE_TIMER,
						 .contents = CONTENT_CACHELINES };

	for (size_t i = 0; i < ARRAY_SIZE(cpu_counts); i++) {
		struct loader loader cleanup(loader_deinit) = {};
		struct plan plan cleanup(plan_deinit) = {};

		if (loader_init(&loader) || plan_init(&plan, &options, cpu_counts[i], loader.bpf))
			return 1;
		loader.cpu_count = cpu_counts[i];
		loader_configure(&loader, &plan, &(struct target){ .scope = SCOPE_CPUS }, &options);
		printf("| Maps for %u CPUs, computed from their layout | %.1f MB | | |\n",
		       cpu_counts[i], loader_map_bytes(&loader) / 1e6);
	}
	return 0;
}
