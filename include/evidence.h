/*
 * The one rule of evidence: what a sample shows, given what is known of its line. BPF and the
 * perf.data reader both compile it, and a site's totals are sums of the same results.
 */
#pragma once

#include "sample.h"

#define SEEN(evidence) (1U << SEEN_##evidence)
/* Beside those bits: the line had a recent sample, from whichever thread. */
#define REVISIT (1U << SEEN_COUNT)
/* The evidence that makes a line worth counting in detail. */
#define SIGNS_OF_SHARING (SEEN(HANDOFFS) | SEEN(WRITES))

/* "Recent", for a handoff, in sampling periods. */
#define HANDOFF_PERIODS 10

#define NO_CPU 0xffff

/* One sampled access. The last one is all the state that a line has. */
struct line_state {
	__u64 time;    /* 0 if there has been none */
	__u32 content; /* a hash of the line; 0 if it was not probed */
	__u32 tid;
	__u16 cpu; /* or NO_CPU */
	__u8 offset, size;
	__u8 kind;
	bool own_stack; /* it was to the thread's own frames */
};

struct observation {
	struct line_state access;
	__u64 changed; /* the bytes that a probe saw change */
	__u64 period_ns;
	__u64 recent_ns;
};

/* What the rule needs to know of a CPU. */
struct cpu_facts {
	__u64 last_sample;
	__u32 core; /* the same for hardware threads that share their caches; 0 if unknown */
};

static inline __u64 accessed_bytes(const struct line_state *access)
{
	return byte_mask(access->offset % MAX_LINE_SIZE, access->size ?: 1);
}

static inline __u32 probe_evidence(const struct observation *now)
{
	if (!now->access.content)
		return 0;
	if (!now->changed)
		return SEEN(PROBES);
	return SEEN(PROBES) | SEEN(WRITES) |
	       (now->changed & accessed_bytes(&now->access) ? SEEN(OWN_WRITES) : 0);
}

/*
 * Gives a mask of enum evidence, and updates the line's state. `own` is the CPU of the observation,
 * and `other` that of the state.
 */
static inline __u32 observe(struct line_state *state, const struct observation *observation,
			    const struct cpu_facts *own, const struct cpu_facts *other)
{
	const struct line_state last = *state, *now = &observation->access;
	__u64 gap = now->time > last.time ? now->time - last.time : last.time - now->time;
	__u32 seen = probe_evidence(observation);

	/* A sample that is counted late must not displace a newer one. */
	if (now->time >= last.time)
		*state = *now;
	if (!last.time || gap > observation->recent_ns)
		return seen;
	seen |= REVISIT;
	/* Where each was in its own frames, a stack has moved to another thread. */
	if (last.tid == now->tid || (last.cpu == now->cpu && now->cpu != NO_CPU) ||
	    (last.own_stack && now->own_stack))
		return seen;
	/* If the other CPU has stopped running the target, the work has only moved. */
	if (other->last_sample + 2 * observation->period_ns < now->time)
		return seen;

	seen |= SEEN(HANDOFFS);
	if (gap <= observation->period_ns)
		seen |= SEEN(SIMULTANEOUS);
	if (accessed_bytes(&last) & accessed_bytes(now) && (last.kind | now->kind) & ACCESS_STORE)
		seen |= SEEN(OVERLAPS);
	if (own->core && own->core == other->core)
		seen |= SEEN(SIBLINGS);
	if (now->content && now->content != last.content && !observation->changed)
		seen |= SEEN(TURNS);
	return seen;
}
