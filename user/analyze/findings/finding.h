/* One case of contention, and the options that choose which are listed. */
#pragma once

#include "analyze/findings/cost.h"
#include "profile/profile.h"

enum verdict {
	VERDICT_UNKNOWN,
	VERDICT_FALSE,
	VERDICT_TRUE,
	VERDICT_MIXED,
	VERDICT_COUNT,
};

/* "false-sharing", as in JSON and --fail-on. */
const char *verdict_name(enum verdict verdict);

enum contention {
	CONTENTION_NONE,
	CONTENTION_INFERRED, /* from samples close in time, though probes saw the line hold still */
	CONTENTION_SHOWN,
};

/* Which hardware counter lists and ranks lines: perf c2c's -d. */
enum display {
	DISPLAY_TOTAL,
	DISPLAY_LOCAL,
	DISPLAY_REMOTE,
	DISPLAY_PEER,
};

struct findings_options {
	enum display display;
	bool show_all;
	bool double_lines;
};

/* One bit for each byte of a line, or of two with --double-cl. */
typedef unsigned __int128 line_mask;

/* An access row, placed in its finding. */
struct placed_access {
	const struct access *row;
	uint32_t offset; /* from the start of its line, or with --double-cl of the pair */
	uint32_t size;	 /* 0 if unknown */
	bool bystander;	 /* its bytes are not what the other CPUs are after */
};

typedef VEC(struct placed_access) placed_list;

/* A name with a smaller part of a finding's samples may not be sampled in every run. */
#define HOT_PART 10

/* What a finding's accesses have in common. */
enum finding_kind {
	FINDING_LINE,
	FINDING_SITE, /* a group of lines, known by its busiest instruction; or a redundant
			 instruction */
	FINDING_KIND_COUNT,
};

/* One case of contention. Its members are the lines that its accesses lie on: one, or many. */
struct finding {
	enum finding_kind kind;
	placed_list accesses; /* sorted by offset */
	uint32_t line_count;  /* of members on which it was seen to contend */
	uint32_t line;	      /* the member that stands for all */
	uint32_t size;	      /* of each member: 64, or 128 for a line with --double-cl */
	bool complete;	      /* line_count is most of the lines that it has; else there are more */
	bool redundant;	      /* it mostly repeats the accesses of listed lines */
	bool extra;	      /* only --show-all lists it: it is faint, or a group's member */

	enum verdict verdict;
	const char *doubt;  /* why the verdict is unknown or weak, and how to learn more; or NULL */
	double percent;	    /* as the JSON field */
	double false_share; /* the part of its samples that are bystanders', from 0 to 1 */
	uint64_t seen[SEEN_COUNT];
	uint64_t sums[SUM_COUNT];
	struct {
		uint64_t seen[SEEN_COUNT], sums[SUM_COUNT];
	} due; /* the same, by access_due() */
	struct cost cost;
	struct cost_basis basis;

	/* Of a line; else 0. */
	enum contention contention;
	uint64_t address;    /* of offset 0 */
	double chance;	     /* the simultaneous samples that independent threads would give */
	line_mask written;   /* by a sampled access, or under a probe */
	line_mask contested; /* written by one thread and used by another */
	const struct finding *repeats; /* another with the same cause, which stands for it */
	uint32_t repeat_count;	       /* of the lines that it stands for */

	/* Of a site; else 0. */
	uint32_t code;
	uint64_t ip;
	enum access_kind access_kind;
	uint32_t field;	 /* the busiest that it accesses; 0 if none has a name */
	uint64_t stride; /* in bytes, between the addresses that one thread used; 0 if unknown */
};

typedef VEC(struct finding) finding_list;

static inline bool is_group(const struct finding *finding)
{
	return finding->kind == FINDING_SITE && !finding->redundant;
}

/* Its samples that hardware put in any of these classes, a mask of enum mem_counter. */
uint64_t finding_samples_in(const struct finding *finding, uint32_t classes);
