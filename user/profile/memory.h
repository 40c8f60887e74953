/* Rows about cachelines. code.h has the conventions. */
#pragma once

#include "base/alloc.h"
#include "data_src.h"
#include "profile/code.h"

/*
 * A runtime puts other objects at one address over time. Each set of them, a tenancy, is a line of
 * its own, with its number in the top bits of the private line's `object`.
 */
#define TENANCY_SHIFT 48
#define UNKNOWN_TENANCY 0xffff

#define has_unknown_tenants(line) \
	((line)->space == SPACE_PRIVATE && (line)->object >> TENANCY_SHIFT == UNKNOWN_TENANCY)

struct line {
	uint64_t object, position; /* see enum line_space */
	uint32_t space;
	/* End of key. */
	uint32_t partial;     /* 1 if it may have had samples before it was admitted */
	uint64_t address;     /* in one of the processes that used it */
	uint64_t nodes;	      /* a mask of the NUMA nodes that held it; 0 if unknown */
	string_id mapping;    /* "[heap]", "[bss]", "[kernel]", a path */
	uint32_t dso;	      /* the program or library whose image holds it */
	uint64_t dso_address; /* as that file's own symbols give it */
	uint64_t watched;     /* a mask of the bytes that any probe or watch saw change */
	/* The rest is filled in by symbolize(). */
	string_id id;	       /* made of names, so it survives a restart: "sharing:counters+0" */
	string_id data;	       /* "counters", "(struct session)" */
	string_id type;	       /* "struct counters" */
	uint32_t page_changes; /* how often its physical address changed: perf's "PA cnt" */
};

#define CPU_UNKNOWN UINT32_MAX
#define MOST_SKIPPED 255

struct access {
	uint32_t line;
	uint32_t offset;
	uint32_t size; /* 0: the source did not say, so see the code's access_size */
	uint32_t kind; /* enum access_kind */
	uint32_t code;
	uint32_t stack;
	uint32_t task;
	uint32_t cpu;	    /* its number, or CPU_UNKNOWN */
	uint32_t mem_class; /* a mask of enum mem_counter; 0 for the timer engine */
	uint32_t skipped;   /* the samples that a reduced rate left out, for each that it took */
	/* End of key. */
	uint32_t field; /* filled in by symbolize() */
	struct routines routines;
	uint64_t ip;	  /* where this task ran the code */
	uint64_t period;  /* the sum over its samples */
	uint64_t latency; /* likewise, in cycles */
	uint64_t changed; /* a mask of the bytes that probes saw other CPUs write */
	uint64_t seen[SEEN_COUNT];
	uint64_t sums[SUM_COUNT];
};

/*
 * What one of its counts would be, had the rate never been reduced. Shares and costs go by this,
 * and tests of significance by the count itself.
 */
static inline uint64_t access_due(const struct access *access, uint64_t count)
{
	return count * (1 + access->skipped);
}

static inline uint64_t access_due_samples(const struct access *access)
{
	return access_due(access, access->seen[SEEN_SAMPLES]);
}

/* How often it was seen. A store that only probes confirmed has no samples. */
static inline uint64_t access_sightings(const struct access *access)
{
	return access->seen[SEEN_SAMPLES] + access->seen[SEEN_NEARBY];
}

/* How many of its observations showed that another CPU uses its line. */
static inline uint64_t access_signs(const struct access *access)
{
	const uint64_t *seen = access->seen;
	uint64_t met = seen[SEEN_MEETINGS] ?: seen[SEEN_HANDOFFS];

	return MAX(met, MAX(seen[SEEN_WRITES], seen[SEEN_TAKEN])) + seen[SEEN_NEARBY_TAKEN];
}

/* The timer engine's totals for an instruction, over all lines, from its first sign of sharing. */
struct site {
	uint32_t code;
	/* End of key. */
	uint32_t kind;
	uint64_t ip;
	uint64_t revisits; /* samples on a line that had a recent sample from any thread */
	uint64_t skipped;  /* samples, which a reduced rate left out */
	uint64_t seen[SEEN_COUNT];
};

static inline uint64_t site_due_samples(const struct site *site)
{
	return site->seen[SEEN_SAMPLES] + site->skipped;
}

/*
 * The samples of one period of a run with --interval: those of a hot line, or those of an
 * instruction on all the other lines. With neither a line nor a code, all of them.
 */
struct timeline_point {
	uint64_t start_ns; /* since the Unix epoch */
	uint32_t line;
	uint32_t duration_ms;
	uint32_t code;
	uint32_t caller; /* the code that called it; 0 if unknown */
	/* End of key. */
	uint64_t samples; /* due ones: see access_due() */
};

extern const struct section lines_section, accesses_section, sites_section, timeline_section;
