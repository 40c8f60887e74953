/* A sample that is to be counted, with what the side-band records say about it. */
#pragma once

#include "perfdata/format/file_sample.h"
#include "perfdata/threads.h"

/* No table grows past this while a file is read. What finds no room is counted as such. */
#define MAX_FILE_ROWS (1U << 24)

struct placed_sample {
	struct file_sample fields;
	const struct perf_event_attr *attr;
	const struct file_thread *thread;
	uint32_t task;
	uint32_t stack;	    /* 0 unless callers are wanted */
	uint32_t mem_class; /* 0 unless it is a memory sample */
	uint32_t kind;	    /* the enum access_kind of that class */
};
