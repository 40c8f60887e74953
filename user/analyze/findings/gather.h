/* A profile's access rows brought together by line, and the sums of a finding. */
#pragma once

#include "analyze/findings/contention.h"

#define DOUBT_TOO_FEW \
	"Too few samples show which bytes each thread uses. Sample for longer, or with a higher -F."

struct line_group {
	uint64_t object, position;
	uint32_t space;
	/* End of key. */
	uint32_t line; /* the one with the most rows */
	uint32_t first, count;
};

struct gathered {
	const struct profile *profile;
	struct scale scale;
	bool hardware;
	uint32_t displayed; /* a mask of the enum mem_counter that ranks hardware samples */
	double whole;	    /* what a percentage is of */
	bool weighted;	    /* by period */
	uint32_t line_size;
	TABLE(struct line_group) groups;
	uint32_t *group_of_line;
	struct placed_access *accesses; /* by group */
};

void gathered_init(struct gathered *gathered, const struct profile *profile,
		   const struct findings_options *options);
void gathered_deinit(struct gathered *gathered);

/* Its samples that count towards listing its line: for hardware, by the displayed counter. */
uint64_t signs_of(const struct gathered *gathered, const struct access *access);

/* Sorts the accesses of a finding, and gives it their sums. */
void finding_add_up(struct finding *finding, const struct gathered *gathered);
