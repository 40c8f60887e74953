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
	uint32_t discounted; /* a mask of enum mem_counter: here such a sample shows no second
				thread */
};

struct gathered {
	const struct profile *profile;
	struct scale scale;
	bool hardware;
	bool beside_timer;  /* these hardware samples only add to what the timer finds */
	uint32_t displayed; /* a mask of the enum mem_counter that ranks hardware samples */
	bool writes_count;  /* -d has not asked for one counter alone */
	double whole;	    /* what a percentage is of */
	bool weighted;	    /* by period */
	uint32_t line_size;
	TABLE(struct line_group) groups;
	uint32_t *group_of_line;
	struct placed_access *accesses; /* by group */
};

/* Of a profile with both sources, it takes the rows of one. */
void gathered_init(struct gathered *gathered, const struct profile *profile,
		   const struct findings_options *options, bool hardware);
void gathered_deinit(struct gathered *gathered);

/* The gathered line that holds a line of the profile, even one that has no rows here; or 0. */
uint32_t gathered_line(const struct gathered *gathered, uint32_t line);

/* An instruction's totals over all lines. Only the timer keeps any. */
static inline const struct site *totals_of(const struct gathered *gathered, uint32_t code)
{
	const struct profile *profile = gathered->profile;

	return &profile->sites
			.rows[gathered->hardware ? 0 : table_find(&profile->sites.table, &code)];
}

void finding_sort(struct finding *finding);

/* Sorts the accesses of a finding, and gives it their sums. */
void finding_add_up(struct finding *finding, const struct gathered *gathered);
