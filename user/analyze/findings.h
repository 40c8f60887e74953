/* Which lines and instructions are contended, and how. docs/verdicts.md gives the rules. */
#pragma once

#include "analyze/caveats.h"

enum verdict {
	VERDICT_UNKNOWN,
	VERDICT_FALSE,
	VERDICT_TRUE,
	VERDICT_MIXED,
	VERDICT_COUNT,
};

/* "false-sharing", as in JSON and --fail-on. */
const char *verdict_name(enum verdict verdict);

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
	uint32_t access;
	uint32_t offset; /* from the finding's address */
	uint32_t size;	 /* 0 if unknown */
	bool bystander;	 /* its bytes are not what the other CPUs are after */
};

/* What a line and a site have in common. */
struct judgement {
	enum verdict verdict;
	const char *doubt;  /* why the verdict is unknown or weak, and how to learn more; or NULL */
	double percent;	    /* as the JSON field */
	double false_share; /* the part of its samples that are bystanders', from 0 to 1 */
	uint64_t seen[SEEN_COUNT];
	uint64_t mem[MEM_COUNTER_COUNT];
	struct placed_access *accesses; /* a line's are sorted by offset */
	size_t access_count;
};

struct line_finding {
	uint32_t line;	  /* with --double-cl, the hotter of the two */
	uint64_t address; /* of offset 0 */
	uint32_t size;	  /* 64 or 128 */
	struct judgement judgement;
	double chance;	      /* the simultaneous samples that independent threads would give */
	line_mask written;    /* by a sampled access, or under a probe */
	line_mask contested;  /* written by one thread and used by another */
	line_mask bystanders; /* used, but not contested */
};

struct site_finding {
	uint32_t code;
	uint64_t ip;
	enum access_kind kind;
	struct judgement judgement;
	uint32_t line_count; /* on which it was seen to contend */
	uint64_t stride; /* in bytes, between the addresses that one thread used; 0 if unknown */
	bool spread;	 /* most of its contention is on lines too cool to be listed */
};

struct findings {
	VEC(struct line_finding) lines; /* hottest first */
	VEC(struct site_finding) sites; /* hottest first */
	bool faint_lines;		/* some have signs of sharing, but too few to be listed */
	caveat_list caveats;
};

void findings_init(struct findings *findings, const struct profile *profile,
		   const struct findings_options *options);
void findings_deinit(struct findings *findings);
