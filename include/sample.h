/* The terms in which BPF, the perf.data reader and the profile all describe a sample. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

/* A 64-bit mask has a bit for each byte of a line. The architecture gives the actual size. */
#define MAX_LINE_SIZE 64

/* Every sample of the target ends in exactly one of these counters. */
enum fate {
	FATE_SHARED,	   /* counted in the rows of an admitted line */
	FATE_PRIVATE,	   /* had an address, on a line that no other CPU was seen to use */
	FATE_NO_ACCESS,	   /* touched no memory */
	FATE_UNDECODED,	   /* its code could not be read or decoded */
	FATE_ADDRESS_LOST, /* touched memory at an address that could not be recovered */
	FATE_DROPPED,	   /* a map or queue was full */
	FATE_CODE,	   /* taken for its code address or its branches, and counted there */
	FATE_COUNT,
};

enum access_kind {
	ACCESS_LOAD = 1,
	ACCESS_STORE = 2,
	ACCESS_RMW = ACCESS_LOAD | ACCESS_STORE,
};

/* What makes two addresses one line. */
enum line_space {
	SPACE_PRIVATE, /* object: the address space; position: the address */
	SPACE_SHARED,  /* object: the file; position: the offset in it */
	SPACE_KERNEL,  /* object: 0; position: the address */
};

/*
 * What a group of observations showed about other CPUs; evidence.h has the rule. Each is a count.
 * Saved profiles know them by number, so new ones go at the end.
 */
enum evidence {
	SEEN_SAMPLES,
	/* The line's previous sample was recent, and from another thread on another CPU... */
	SEEN_HANDOFFS,
	SEEN_SIMULTANEOUS, /* ...within one sampling period */
	SEEN_OVERLAPS,	   /* ...on some of the same bytes, one of the two being a write */
	SEEN_SIBLINGS,	   /* ...on the other hardware thread of this core */
	SEEN_TURNS,	   /* ...and the line has changed since, but held still during this probe */
	/* The line was read over and over while the sampled thread stood still... */
	SEEN_PROBES,
	SEEN_WRITES,	 /* ...and another CPU changed it meanwhile */
	SEEN_OWN_WRITES, /* ...in the bytes of this very access */
	/* The line's previous sample, however old, was from another thread on another CPU... */
	SEEN_MEETINGS,
	SEEN_COLLISIONS, /* ...on some of the same bytes, one of the two being a write */
	/* A probe also timed its read of the line against one that was sure to be cached... */
	SEEN_TIMED,
	SEEN_TAKEN,   /* ...and it was slower, or the line changed: another CPU had taken it */
	SEEN_NOISE,   /* ...and it was faster, which shows how often the clock misleads */
	SEEN_REPEATS, /* This probe found the line taken, and so did the last */

	/* The rest are not samples. This store was sure to come soon, and its line was probed... */
	SEEN_NEARBY,
	SEEN_NEARBY_TAKEN,
	/* The thread's next sample timed a read of the line... */
	SEEN_RECHECKS,
	SEEN_RECHECK_TAKEN,   /* ...which had left the cache */
	SEEN_RECHECK_EVICTED, /* ...and a line of ours, which nobody shares, had left it too */
	/* A later sample of the thread, on whichever line, probed this one... */
	SEEN_WATCHES,
	SEEN_WATCH_TAKEN,
	SEEN_WATCH_WRITES,
	SEEN_WATCH_OWN_WRITES,
	SEEN_COUNT,
};

/* What the timer engine measures for the sake of costs. Profiles know these by number too. */
enum cost_sum {
	SUM_TRANSFERS,	 /* timed reads that had to fetch the line... */
	SUM_TRANSFER_NS, /* ...by how much they were slower than one from the cache */
	SUM_RETIMED,	 /* ...those that were repeated after a third of a probe's time */
	SUM_RETAKEN,	 /* ...and had to fetch it again */
	/* Probes that found the line taken, from samples that had stalled on some other store. */
	SUM_NEARBY_BEHIND,
	SUM_WATCH_BEHIND,
	SUM_STORE_SPACING, /* of the recipes of those samples, and of those on a plain store */
	SUM_FENCED, /* samples on a plain store that were in fact on the fence or atomic after it */
	SUM_FUTEX,  /* samples in the kernel, which slept on a word of the line or woke its sleepers
		     */
	/* See bpf/race.bpf.c. The other sums leave out the void races. */
	SUM_VOID_RACES,
	SUM_RACES,
	SUM_RACES_RUN,	  /* the counter moved while this thread stood still */
	SUM_RACE_SAMPLES, /* this thread's, from each race to the next */
	/* How far the counter moved in the races, and would have at its usual pace; in
	 * STEP_SCALEths. */
	SUM_STEPS_ALONE,
	SUM_STEPS_TOGETHER,
	SUM_COUNT,
};

#define STEP_SCALE 64

/* Of a set of goroutines' ids, the least and their OR, which are equal only for a set of one. */
struct routines {
	__u32 least, bits;
};

static inline void add_routines(struct routines *set, struct routines more)
{
	set->bits |= more.bits;
	/* Less one, so that the 0 of an empty set is the greatest. */
	if (more.least - 1 < set->least - 1)
		set->least = more.least;
}

/* 0 unless the set has just one. */
static inline __u32 sole_routine(struct routines set)
{
	return set.least == set.bits ? set.least : 0;
}

/* One bit for each byte of a line that an access covers; `offset` is below MAX_LINE_SIZE. */
static inline __u64 byte_mask(__u32 offset, __u32 size)
{
	return (size >= MAX_LINE_SIZE ? ~0ULL : (1ULL << size) - 1) << offset;
}
