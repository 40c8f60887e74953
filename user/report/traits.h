/* What an access row can be grouped and sorted by, and how each value is spelled. */
#pragma once

#include "report/tally.h"

/* Numbers. trait_thread is a tid, or UNLISTED_THREADS plus a pid. */
trait_function trait_offset, trait_size, trait_kind, trait_ip, trait_pid, trait_tid, trait_thread,
	trait_cpu, trait_cpu_node;

#define UNLISTED_THREADS (1ULL << 32)

/* String ids. */
trait_function trait_comm, trait_cgroup, trait_dso, trait_field;

/* Values that only their own spell_function understands; trait_code is a code's id. */
trait_function trait_code, trait_function_name, trait_source_line;

/* The same for all rows of a line. */
trait_function trait_rank, trait_address, trait_verdict, trait_mapping, trait_line_id,
	trait_memory_nodes;

/* The caller frees the text. */
typedef char *spell_function(const struct report *report, uint64_t value);

spell_function spell_decimal, spell_hex, spell_address, spell_string, spell_kind, spell_thread,
	spell_code, spell_function_name, spell_source_line, spell_verdict, spell_node_mask;

/* The code that has most of its samples. */
static inline uint32_t busiest_code(const struct tally *tally)
{
	return tally_busiest(tally, trait_code).member->row->code;
}

/* "load", "store", "rmw", or "unknown". */
const char *access_kind_name(uint32_t kind);

/* "false sharing", where verdict_name() has a hyphen. */
const char *verdict_words(enum verdict verdict);

/* "0-3,8", with at most `most` parts and then "+N" for the values left. The caller frees it. */
char *spell_ranges(const trait_values *values, size_t most);
