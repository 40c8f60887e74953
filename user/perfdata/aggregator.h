/* Counts the records of a recording, which come in order of time, into a profile. */
#pragma once

#include "perfdata/format/header.h"
#include "perfdata/perfdata_options.h"
#include "perfdata/sharing.h"

/* The last value that was read from one counter of a group. */
struct counter {
	uint64_t id;
	uint64_t tid; /* 0 unless each thread has its own */
	/* End of key. */
	uint64_t value;
};

#define CLASS_CACHE_BITS 8

/* A processor gives few distinct data sources, so each is classified once. */
struct cached_class {
	uint64_t data_src;
	bool has_address;
	uint8_t kind;	    /* enum access_kind */
	uint32_t mem_class; /* 0 in an empty slot */
	uint64_t samples;   /* that are not yet in the profile's totals */
};

/* What tells one record of a trace from the next. */
struct traced_access {
	uint64_t time, ip, address, tid;
};

struct aggregator {
	struct recording *recording;
	const struct perfdata_options *options;
	struct profile *profile;
	struct threads threads;
	struct sharing sharing;
	TABLE(struct counter) counters;
	struct cached_class classes[1 << CLASS_CACHE_BITS];
	struct traced_access last_traced;
	size_t last_traced_event;
	struct cpulist wanted_cpus, sampled_cpus;
	size_t events_with_rows;
	uint64_t samples_read;	    /* before any filter */
	uint64_t fields_seen;	    /* PERF_SAMPLE_* of those samples */
	unsigned int contents_seen; /* likewise, enum profile_content */
	uint64_t first_time, last_time;
	uint64_t lost_records, lost_samples;
};

void aggregator_init(struct aggregator *agg, struct recording *recording,
		     const struct perfdata_options *options, struct machine *machine,
		     struct profile *profile);
void aggregator_deinit(struct aggregator *agg);

/* Takes in any record from the kernel. */
void aggregator_record(struct aggregator *agg, const struct record *record);

/* Adds to the profile all that is still held back. */
void aggregator_finish(struct aggregator *agg);

/* What the samples of an event can hold, as a mask of enum profile_content. */
unsigned int event_contents(const struct perf_event_attr *attr);
