/* The fields of a PERF_RECORD_SAMPLE. */
#pragma once

#include "arch/arch.h"
#include "perfdata/format/record.h"

/* Hardware keeps at most 64 branches. */
#define MAX_FILE_BRANCHES 255

#define NO_FIELD UINT8_MAX

/* Where an event's samples have the fields up to the period: an offset in the body, or NO_FIELD. */
struct sample_layout {
	uint8_t id, ip, task, time, address, cpu, period;
	uint8_t size; /* of all those fields */
};

struct sample_layout sample_layout_of(const struct perf_event_attr *attr);

/* A field that was not recorded is 0 or empty, unless it says otherwise. */
struct file_sample {
	uint64_t ip, time, address, period;
	uint64_t data_src, physical, cgroup;
	uint32_t pid, tid;
	uint32_t cpu; /* or CPU_UNKNOWN */
	uint32_t latency;
	bool in_kernel;
	bool has_bad_branches; /* too many, or more than the record holds */
	bool is_cut;	       /* the fields from some point after the period are missing */
	/* PERF_SAMPLE_READ: entries that each begin with a value and an id. */
	struct reader counts;
	size_t count_size, count_id_at;
	struct reader callchain;      /* addresses and PERF_CONTEXT_* */
	struct reader branches;	      /* struct perf_branch_entry, newest first */
	struct reader user_registers; /* a word for each bit of the event's mask */
	struct reader user_stack;     /* from the stack pointer up */
};

/* False if the record does not even hold the fields up to the period. */
bool sample_parse(struct file_sample *sample, const struct arch *arch,
		  const struct perf_event_attr *attr, const struct sample_layout *layout,
		  const struct record *record);
