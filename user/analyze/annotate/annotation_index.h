/* What there is to annotate: the columns of a profile, and its sampled functions, hottest first. */
#pragma once

#include "analyze/findings/findings.h"
#include "analyze/hotspots/hotspots.h"

struct machine;

enum column_kind {
	COLUMN_EVENT,
	COLUMN_CONTENTION, /* HITMs, or what the engine has in their place */
	COLUMN_LOADS,
	COLUMN_STORES,
};

struct annotation_column {
	const char *name; /* lives as long as the profile */
	enum column_kind kind;
	struct weighed total; /* over the whole profile */
};

/* What one column counted at one code, or in one function. */
struct column_count {
	uint32_t owner, column;
	/* End of key. */
	struct weighed sum;
};

typedef TABLE(struct column_count) column_counts;

struct sampled_function {
	uint64_t start; /* as a code's `offset`; 0 for all the code of a dso that has no bounds */
	uint32_t dso;
	string_id symbol; /* 0 in a stripped file */
	/* End of key. */
	uint32_t code; /* one of its codes */
};

struct annotation_index {
	const struct profile *profile;
	struct machine *machine; /* may be NULL */
	VEC(struct annotation_column) columns;
	uint32_t contention; /* the mask of counters in that column; 0 for handoffs */
	TABLE(struct sampled_function) functions;
	column_counts by_code, by_function;
	uint32_t *function_of; /* for each code; 0 if no column counted it */
	uint32_t *ranking;     /* the ids of all functions: by the first column, then the next */
};

struct annotation_choice {
	const char *events; /* "A,B" or "{A,B}"; NULL for all */
	bool group;	    /* each of them brings the rest of its group */
	enum display display;
};

/* Fails, with a message, only on an unknown event. Call annotation_index_deinit() either way. */
int annotation_index_init(struct annotation_index *index, const struct profile *profile,
			  struct machine *machine, const struct annotation_choice *choice);
void annotation_index_deinit(struct annotation_index *index);

/* The function that holds any code. One that has no samples is added, and ranks last. */
uint32_t annotation_index_function(struct annotation_index *index, uint32_t code);

static inline struct weighed column_count(const column_counts *counts, uint32_t owner,
					  uint32_t column)
{
	struct column_count key = { .owner = owner, .column = column };

	return counts->rows[table_find(&counts->table, &key)].sum;
}

/* The access's part in the contention column. */
struct weighed access_contention(const struct annotation_index *index, const struct access *access);

/* Its symbol; without one, "libfoo.so+0x1230". The caller frees it. */
char *sampled_function_name(const struct annotation_index *index, uint32_t function);

/* Where it starts, as the file's own symbols give it; without a file, at run time. */
uint64_t sampled_function_address(const struct annotation_index *index, uint32_t function);
