/* What counting lines, probing them and watching them have in common. */
#pragma once

#include "vma.h"

struct line_place {
	__u64 object, position;
	__u16 epoch; /* as in struct access_key; set only for a line that gets rows */
	__u8 space;
	bool readable; /* a probe can do no harm */
};

/* An access, and what was made of it. */
struct sighting {
	struct touch touch;
	struct line_place place;
	struct observation observation;
	__u32 routine;	       /* the id of its goroutine; 0 if none is known */
	__u32 sums[SUM_COUNT]; /* count_row() adds the probe's, and counts them all */
};

/* What one race leaves for the next. */
struct race {
	__u64 time; /* 0 before the first */
	__u32 value;
	__u32 samples; /* that the thread had taken on this CPU */
	__u8 offset;   /* of the counter */
	bool chosen;   /* `offset` is set */
};

/* False if no mapping is known to hold the address, which then counts as private. */
int find_place(const struct sample *sample, __u64 address, struct line_place *place);

/* Adds evidence to the access's row. Gives FATE_SHARED or FATE_DROPPED. */
int count_row(const struct sample *sample, struct sighting *sighting, __u32 seen);

/* These three add what they see to the observation. The line must be readable. */

/* Whether the line is in this CPU's cache now. */
int time_line(__u64 address, struct observation *observation);
/* Watches it for other CPUs' writes; with `then_time`, also for those that change nothing. */
int probe_line(__u64 address, struct observation *observation, bool then_time);
/* Times a recheck's control: a line of ours that was read when the watched one was sampled. */
int time_control(__u32 cpu, __u32 index, struct observation *observation);

/* Whether it leaves the cache within a third of a probe's time. It must be readable. */
int is_soon_retaken(__u64 address);

/* Times another thread's counter, into the sighting's sums. False if it has added nothing. */
int run_race(__u64 line, struct race *race, __u32 samples, struct sighting *sighting);

/* Has later samples on this CPU look at the line again. */
int watch_line(const struct sample *sample, const struct sighting *sighting);

/* For each timer sample of user code, after its own accesses: looks at one watched line. */
int visit_watch(const struct sample *sample);

/* For a sample of kernel code: counts a futex() call against its word's line, if that is watched.
 */
int count_futex(const struct sample *sample, __u64 word);
