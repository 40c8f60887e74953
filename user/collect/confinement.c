#include "collect/confinement.h"

/* The rest may be those of a shell, or of a program before it pins its threads. */
#define CONFINED_PERCENT 90

void confinement_count(struct confinement *confinement, const struct loader *loader,
		       unsigned int generation)
{
	while (confinement->samples.count < loader->cpu_count)
		vec_push(&confinement->samples, 0);
	for (unsigned int cpu = 0; cpu < loader->cpu_count; cpu++)
		confinement->samples.items[cpu] +=
			loader_counters(loader, cpu, generation)->confined;
}

static char *explain(const struct confinement *confinement, const struct target *target,
		     const struct cpulist *online, uint64_t samples)
{
	if (target->some_cpus && cpulist_count(&target->cpus) == 1)
		return xstrdup(
			"Only one CPU was sampled, and sharing takes two. Name at least two with -C.");
	if (cpulist_count(online) == 1)
		return xstrdup(
			"Only one CPU could be sampled, and sharing takes two. Run the target where it has at least two.");
	/* On a whole host, a thread that is pinned says nothing about the others. */
	for (size_t cpu = 0; target->scope != SCOPE_CPUS && cpu < confinement->samples.count; cpu++)
		if (samples && confinement->samples.items[cpu] * 100 >= samples * CONFINED_PERCENT)
			return xasprintf(
				"The target's busy threads may run only on CPU %zu, and sharing takes two CPUs. Widen their affinity or their cpuset.",
				cpu);
	return NULL;
}

void confinement_add_caveat(struct confinement *confinement, const struct target *target,
			    const struct cpulist *online, struct profile *profile)
{
	uint64_t fresh = profile_samples(profile);

	confinement->total += fresh;

	autofree char *text = explain(confinement, target, online, fresh ? confinement->total : 0);

	if (text && profile->info.contents & CONTENT_CACHELINES)
		profile_add_caveat(profile, "one-cpu", true, text);
	/* Of threads with a CPU each, one ends last, and may have the last period to itself. */
	confinement->total /= 2;
	vec_for_each(samples, &confinement->samples)
		*samples /= 2;
}
