/*
 * The one rule of evidence: what an observation shows, given what is known of its line. BPF and the
 * readers of files all compile it, and a site's totals are sums of the same results.
 */
#pragma once

#include "data_src.h"
#include "thresholds.h"

#define SEEN(evidence) (1U << SEEN_##evidence)
/* Beside those bits: the line had a recent sample, from whichever thread. */
#define REVISIT (1U << SEEN_COUNT)
/* And: it shows that two CPUs use the line, so that the line is worth counting in detail. */
#define SIGN_OF_SHARING (2U << SEEN_COUNT)

#define NO_CPU 0xffff

/* One access. The last one is all the state that a line has. */
struct line_state {
	__u64 time;    /* 0 if there has been none */
	__u32 content; /* a hash of the line; 0 if it was not probed */
	__u32 tid;
	__u16 cpu; /* or NO_CPU */
	__u8 offset, size;
	__u8 kind;
	bool own_stack; /* it was to the thread's own frames */
	bool taken;	/* observe() sets it */
};

/* Why a line was looked at. */
enum occasion {
	AT_SAMPLE,
	AT_NEARBY_STORE, /* these have a state of their own, apart from that of the samples */
	AT_RECHECK,
	AT_WATCH,
	AT_OTHERS_WATCH, /* by another thread than the one whose access it was */
};

struct observation {
	struct line_state access;
	__u64 changed; /* the bytes that a probe saw change */
	__u64 period_ns;
	__u64 recent_ns;
	__u32 mem_class; /* where hardware says that the data came from; 0 for the timer */
	/* If `timed`: by how much a read was slower than one from the cache. */
	__s16 delay_ns;
	__s16 control_delay_ns; /* likewise for the line of ours, at a recheck */
	bool timed;
	__u8 occasion;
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

static inline bool was_taken(const struct observation *now)
{
	return now->changed || (now->timed && now->delay_ns >= LEAST_TRANSFER_NS);
}

/* What the probe showed, which depends on no state. */
static inline __u32 probe_evidence(const struct observation *now)
{
	bool own = now->changed & accessed_bytes(&now->access), writes = now->changed;
	bool probed = now->access.content, timed = now->timed, taken = was_taken(now);
	bool sign = writes || (taken && now->access.kind == ACCESS_STORE) ||
		    now->mem_class & MEM_CONTENDED;

	switch (now->occasion) {
	case AT_SAMPLE:
		return SEEN(SAMPLES) | sign * SIGN_OF_SHARING | probed * SEEN(PROBES) |
		       writes * SEEN(WRITES) | own * SEEN(OWN_WRITES) | timed * SEEN(TIMED) |
		       (timed && taken) * SEEN(TAKEN) |
		       (timed && now->delay_ns <= -LEAST_TRANSFER_NS) * SEEN(NOISE);
	case AT_NEARBY_STORE:
		return probed * SEEN(NEARBY) | taken * SEEN(NEARBY_TAKEN);
	case AT_RECHECK:
		return timed *
		       (SEEN(RECHECKS) | taken * SEEN(RECHECK_TAKEN) |
			(now->control_delay_ns >= LEAST_TRANSFER_NS) * SEEN(RECHECK_EVICTED));
	case AT_WATCH:
		return probed * SEEN(WATCHES) | taken * SEEN(WATCH_TAKEN) |
		       writes * SEEN(WATCH_WRITES) | own * SEEN(WATCH_OWN_WRITES);
	default:
		return 0;
	}
}

/*
 * Gives a mask of enum evidence, and updates the line's state. `own` is the CPU of the observation,
 * and `other` that of the state. Rechecks and watches leave the state alone: probe_evidence() is
 * all that they need.
 */
static inline __u32 observe(struct line_state *state, const struct observation *observation,
			    const struct cpu_facts *own, const struct cpu_facts *other)
{
	const struct line_state last = *state, *now = &observation->access;
	__u64 gap = now->time > last.time ? now->time - last.time : last.time - now->time;
	__u32 seen = probe_evidence(observation);

	/* A sample that is counted late must not displace a newer one. */
	if (now->time >= last.time) {
		*state = *now;
		state->taken = was_taken(observation);
	}
	if (!last.time)
		return seen;

	bool recent = gap <= observation->recent_ns,
	     writes = (last.kind | now->kind) & ACCESS_STORE;
	bool same_bytes = accessed_bytes(&last) & accessed_bytes(now);
	bool collides = writes && same_bytes;
	/* Where each was in its own frames, a stack has moved to another thread. */
	bool meets = last.tid != now->tid && (last.cpu != now->cpu || now->cpu == NO_CPU) &&
		     !(last.own_stack && now->own_stack);

	if (observation->occasion != AT_SAMPLE)
		return seen | (meets && recent) * (SIGN_OF_SHARING | SEEN(MEETINGS) |
						   collides * SEEN(COLLISIONS));
	seen |= recent * REVISIT | (recent && last.taken && was_taken(observation)) * SEEN(REPEATS);
	if (!meets)
		return seen;
	/* What hardware calls a load may be a write, which only the decoder will tell. */
	seen |= SEEN(MEETINGS) | writes * SIGN_OF_SHARING |
		(observation->mem_class ? same_bytes : collides) * SEEN(COLLISIONS);
	/* If the other CPU has stopped running the target, the work has only moved. */
	if (!recent || other->last_sample + 2 * observation->period_ns < now->time)
		return seen;

	seen |= SEEN(HANDOFFS) | SIGN_OF_SHARING | collides * SEEN(OVERLAPS);
	if (gap <= observation->period_ns)
		seen |= SEEN(SIMULTANEOUS);
	if (own->core && own->core == other->core)
		seen |= SEEN(SIBLINGS);
	if (now->content && now->content != last.content && !observation->changed)
		seen |= SEEN(TURNS);
	return seen;
}

/* A line or site that is counted in detail has a tag: its hash, with a time in the low bits. */
#define TAG_TICK_SHIFT 30
#define TAG_TICK_MASK 0xffffULL

/* Whether it is counted in detail now. A sign of sharing renews its tag, once a second at most. */
static inline bool is_tracked(__u64 *tag, __u64 hash, __u64 time, bool sign)
{
	__u64 fresh = (hash & ~TAG_TICK_MASK) | (time >> TAG_TICK_SHIFT & TAG_TICK_MASK);

	if (sign && *tag != fresh)
		*tag = fresh;
	return sign || (!((*tag ^ hash) & ~TAG_TICK_MASK) &&
			((fresh - *tag + 1) & TAG_TICK_MASK) <= TRACKED_SECONDS);
}
