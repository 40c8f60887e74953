/* What an access row can be grouped and sorted by, and how each value is spelled. */
#pragma once

#include "report/cachelines/entry.h"

/* Numbers. property_thread is a tid, or UNLISTED_THREADS plus a pid. */
property_function property_offset, property_size, property_kind, property_ip, property_pid,
	property_tid, property_thread, property_cpu, property_cpu_node;

#define UNLISTED_THREADS (1ULL << 32)

/* String ids. */
property_function property_comm, property_cgroup, property_container, property_pod, property_dso,
	property_field;

/* The id of the code that called a lock. */
property_function property_lock_caller;

/* A hash of the source lines of all callers. */
property_function property_call_chain;

/* Values that only their own spell_function understands; property_code is a code's id. */
property_function property_code, property_function_name, property_source_line;

/* The same for all rows of a line. A group has only the rank and the verdict. */
property_function property_rank, property_address, property_verdict, property_mapping,
	property_line_id, property_memory_nodes;

/* The caller frees the text. */
typedef char *spell_function(const struct report *report, uint64_t value);

spell_function spell_decimal, spell_hex, spell_address, spell_string, spell_kind, spell_thread,
	spell_code, spell_function_name, spell_source_line, spell_verdict, spell_node_mask;

/* The code that has most of its samples. */
static inline uint32_t busiest_code(const struct report_entry *entry)
{
	return entry_busiest(entry, property_code).member->row->code;
}

/* "load", "store", "rmw", or "unknown". */
const char *access_kind_name(uint32_t kind);

/* "read", "write", "read+write" or "unknown": the same, for people. */
const char *access_kind_words(uint32_t kind);

/* "false sharing", where verdict_name() has a hyphen. */
const char *verdict_words(enum verdict verdict);

/* "0-3,8", with at most `most` parts and then "+N" for the values left. The caller frees it. */
char *spell_ranges(const property_values *values, size_t most);
