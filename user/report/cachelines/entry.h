/* One row of a cacheline report: the access rows of a finding, or some of them. */
#pragma once

#include "analyze/findings/metric.h"
#include "report/report.h"

/* A load's latency enters one mean, the first of these that applies, as in perf c2c. */
enum latency_class {
	LATENCY_REMOTE_HITM,
	LATENCY_LOCAL_HITM,
	LATENCY_REMOTE_PEER,
	LATENCY_LOCAL_PEER,
	LATENCY_OTHER_LOAD,
	LATENCY_COUNT,
};

struct report_entry {
	/* Set these, then call entry_add_up(). */
	const struct report *report;
	const struct finding *finding;
	const struct report_entry *parent; /* the line of an access; else NULL */
	const struct placed_access *members;
	size_t member_count;
	uint32_t metric;  /* the mask of counters that ranks lines; 0 for the timer engine */
	uint32_t rank;	  /* its finding's place in its list */
	struct cost cost; /* of a finding; in the summary, with that of its repeats */
	char *name;	  /* of a group; the listing owns it */

	double percent; /* as the JSON field */
	double weight;	/* what `percent` is in proportion to */
	uint64_t due;	/* its samples, by access_due() */
	uint64_t seen[SEEN_COUNT];
	uint64_t mem[MEM_COUNTER_COUNT];
	struct {
		double cycles, loads;
	} latency[LATENCY_COUNT];
};

void entry_add_up(struct report_entry *entry);

/* The mean in cycles over a mask of latency classes; NAN if none was measured. */
double entry_latency(const struct report_entry *entry, uint32_t classes);

/* The ids of its access rows, one for each member. The caller frees them. */
uint32_t *entry_access_ids(const struct report_entry *entry);

/* Something that each access row has one of: its thread, its offset... */
typedef uint64_t property_function(const struct report_entry *entry,
				   const struct placed_access *member);

#define PROPERTY_UNKNOWN UINT64_MAX

struct property_value {
	uint64_t value;
	uint64_t samples;
	const struct placed_access *member; /* the first that has it */
};

typedef VEC(struct property_value) property_values;

/* The known values among the members, each once, ascending. The caller frees `items`. */
property_values entry_values(const struct report_entry *entry, property_function *property);

/* The known value with most samples. Without one, PROPERTY_UNKNOWN and the first member. */
struct property_value entry_busiest(const struct report_entry *entry, property_function *property);

/* As entry_values(), but with the value that has most samples first. */
property_values entry_values_by_samples(const struct report_entry *entry,
					property_function *property);

/* The part of an entry whose members have this value. They are put in `members`. */
struct report_entry entry_part(const struct report_entry *entry, property_function *property,
			       uint64_t value, placed_list *members);

size_t entry_distinct(const struct report_entry *entry, property_function *property);
