#include "collect/engines/engines.h"

#include "collect/target/isolation.h"
#include "sampler.skel.h"

/* A CPU's rows between two drains, at the timer's default rate, and room for bursts. */
#define ROWS_PER_CPU 512
#define SPARE_ROWS 4096

int plan_init(struct plan *plan, const struct collect_options *options, unsigned int cpu_count,
	      struct sampler *bpf)
{
	*plan = (struct plan){
		.engine = "timer",
		.contents = options->contents,
		.cpu_count = cpu_count,
		.map_entries = options->map_entries ?: SPARE_ROWS + ROWS_PER_CPU * cpu_count,
	};
	if (options->contents & CONTENT_CACHELINES) {
		if (options->engine != ENGINE_TIMER && plan_memory(plan, options, bpf))
			return -1;
		if (!plan->events.count)
			plan_timer(plan, options, bpf);
	}
	if (options->contents & CONTENT_HITS && plan_hits(plan, options, bpf))
		return -1;
	if (options->contents & (CONTENT_BRANCHES | CONTENT_PATHS) &&
	    plan_branches(plan, options, bpf))
		return -1;
	/* Only the timer's evidence shows when a run has settled, and only its rows have weights.
	 */
	plan->adaptive = !(plan->contents & ~(CONTENT_CACHELINES | CONTENT_CALLERS)) &&
			 !options->frequency && !options->max_overhead && !options->read_exports;
	vec_for_each(spec, &plan->events) {
		bpf->rodata->samples_guests |= !spec->attr.exclude_guest;
		plan->whole_cpus |= spec->whole_cpu_only;
		plan->fixed_periods |= keep_ticks_stopped(&spec->attr);
	}
	return 0;
}

void plan_deinit(struct plan *plan)
{
	vec_free(&plan->events);
	vec_free(&plan->drains);
	memory_nodes_deinit(&plan->nodes);
}
