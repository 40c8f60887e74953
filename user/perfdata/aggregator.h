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

struct aggregator {
	struct recording *recording;
	const struct perfdata_options *options;
	struct profile *profile;
	struct threads threads;
	struct sharing sharing;
	TABLE(struct counter) counters;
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

/* An ordered_handler for any record from the kernel. The context is the aggregator. */
void aggregator_record(void *context, const struct record *record);

/* Gives rows in the profile to the events that have none yet, in the order of the file. */
void aggregator_add_events(struct aggregator *agg);

/* What the samples of an event can hold, as a mask of enum profile_content. */
unsigned int event_contents(const struct perf_event_attr *attr);
