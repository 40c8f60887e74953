/* What appeared, vanished or changed between two profiles. docs/diff.md gives the rules. */
#pragma once

#include "analyze/findings/findings.h"
#include "analyze/findings/identity.h"

enum side {
	BEFORE,
	AFTER,
	SIDE_COUNT,
};

enum diff_kind {
	CHANGE_APPEARED,
	CHANGE_CHANGED,
	CHANGE_VANISHED,
	CHANGE_UNCHANGED,
	CHANGE_KIND_COUNT,
};

/* "appeared", as in JSON. */
const char *change_name(enum diff_kind kind);

/* How a cost, or a share of the samples, has moved. */
enum trend {
	TREND_UNKNOWN,
	TREND_BETTER,
	TREND_WORSE,
	TREND_NOISE,
};

/* "within-noise", as in JSON; NULL if it is unknown. */
const char *trend_name(enum trend trend);

/* The findings of one profile that have one program, name and verdict. */
struct finding_group {
	struct finding_identity identity;
	enum verdict verdict;
	VEC(const struct finding *) members; /* in the order of their report */
	uint64_t samples; /* from hardware, only those that met another CPU's cache */
	double percent;	  /* of all samples of the profile */
	struct cost cost;
	struct finding_group *match; /* on the other side, or NULL */
};

struct diff_change {
	enum diff_kind kind;
	enum trend cost_trend;
	enum trend trend; /* the same, or if that is unknown that of its share */
	bool worse;	  /* it is new, has a new kind of sharing, or grew; and is not negligible */
	bool negligible;  /* on every side that has it */
	const struct finding_group *sides[SIDE_COUNT]; /* NULL where it is absent */
};

typedef VEC(struct finding_group) group_list;

struct changes {
	VEC(struct diff_change) list; /* those that are worse first, then the costliest */
	group_list groups[SIDE_COUNT];
};

struct diff {
	const struct findings *findings[SIDE_COUNT];
	struct changes causes;	     /* lines and groups */
	struct changes instructions; /* the redundant sites, which only JSON lists */
	bool comparable;  /* both measured the same thing, so their figures can be compared */
	enum trend trend; /* of the total cost */
};

/* Adds the cost of another finding to `sum`, which starts as zeros. */
void cost_add(struct cost *sum, const struct cost *cost);

/* Compares the costs of some findings on each side, allowing for what each run could miss. */
enum trend total_trend(const struct diff *diff, struct cost before, struct cost after);

/* The findings must outlive the diff. */
void diff_init(struct diff *diff, const struct findings *before, const struct findings *after);
void diff_deinit(struct diff *diff);

/* The side that describes the change: after, unless it vanished. */
static inline enum side latest_side(const struct diff_change *change)
{
	return change->sides[AFTER] ? AFTER : BEFORE;
}
