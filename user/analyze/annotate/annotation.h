/* One function, instruction by instruction, with what each column counted there. */
#pragma once

#include "analyze/annotate/annotation_index.h"
#include "symbols/source_file.h"

/* An instruction is hot when it has this percentage of any one column. */
#define HOT_PERCENT 0.5

#define NO_INSTRUCTION UINT32_MAX
#define JUMP_LANES 5

/* A source line that starts, or starts again, at an instruction. */
struct source_row {
	uint32_t frame; /* in the annotation's `names` */
	uint32_t depth; /* 0 in the function itself, 1 in what was inlined into it... */
	char *text;	/* printable; NULL if it could not be read, or may have been edited */
};

struct annotated_instruction {
	uint32_t offset; /* from the start of the function */
	uint32_t length;
	char *text;
	uint64_t referent_address;  /* of what it calls or addresses; or 0 */
	char *referent;		    /* the name of that; or NULL */
	uint32_t code;		    /* in the annotation's `names` */
	uint32_t target;	    /* where it jumps to in this function, or NO_INSTRUCTION */
	uint32_t lanes[JUMP_LANES]; /* the jump whose arrow passes here; lane 0 is innermost */
	struct weighed *sums;	    /* one for each column; NULL if it has no samples */
	VEC(string_id) data;	    /* the fields on which it contends, hottest first */
	VEC(struct source_row) source;
	bool hot, is_target;
};

struct annotation {
	const struct annotation_index *index;
	uint32_t function;
	char *name;
	uint64_t address; /* as sampled_function_address() */
	uint8_t *bytes;
	size_t size;
	size_t column_count;  /* the index's first; memory columns that would be empty are left out
			       */
	struct weighed *sums; /* one for each column */
	struct profile names; /* holds a code for every instruction, sampled or not */
	VEC(struct annotated_instruction) instructions;
	VEC(uint32_t) hot; /* by the first column, then the next */
	unsigned int lane_count;
	string_id unread_source; /* in `names`: the function's own file, if it was not read */
	int unread_error;	 /* why, as an errno */
	string_id edited_source; /* the first file whose text is left out as it may be edited */
	enum source_match edited_match;
	bool has_source_text;
	enum source_match source_match; /* the worst of the files whose text is shown */
};

struct annotation_options {
	bool no_source;	     /* no source rows */
	bool no_source_text; /* rows without their text */
	bool no_inline;
};

enum obstacle {
	OBSTACLE_NONE,
	OBSTACLE_FILE,	  /* it is missing, or another build */
	OBSTACLE_NO_CODE, /* no file ever held it, or its bounds are unknown */
};

/* Whether a function can be annotated. If not, `why` says so, with the remedy; free it. */
enum obstacle annotation_obstacle(const struct annotation_index *index, uint32_t function,
				  char **why);

/*
 * As annotation_obstacle(), and builds the annotation if there is none. `index` must outlive it.
 * Call annotation_deinit() either way.
 */
enum obstacle annotation_init(struct annotation *annotation, const struct annotation_index *index,
			      uint32_t function, const struct annotation_options *options,
			      char **why);
void annotation_deinit(struct annotation *annotation);

/* The instruction that holds a code of the index's profile, or NO_INSTRUCTION. */
uint32_t annotation_find(const struct annotation *annotation, uint32_t code);

/* The instruction's share of what the column counted in this function. */
double annotation_percent(const struct annotation *annotation,
			  const struct annotated_instruction *instruction, size_t column);

/* The function's share of what the column counted in the whole profile. */
double annotation_share(const struct annotation *annotation, size_t column);
