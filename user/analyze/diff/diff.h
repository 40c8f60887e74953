/* What appeared, vanished or changed between two profiles. docs/diff.md gives the rules. */
#pragma once

#include "analyze/findings/findings.h"
#include "analyze/findings/identity.h"

enum side {
	BEFORE,
	AFTER,
	SIDE_COUNT,
};

/* In the order of a report. */
enum diff_kind {
	CHANGE_APPEARED,
	CHANGE_CHANGED,
	CHANGE_VANISHED,
	CHANGE_UNCHANGED,
	CHANGE_KIND_COUNT,
};

/* "appeared", as in JSON. */
const char *change_name(enum diff_kind kind);

/* The findings of one profile that have one kind, program, name and verdict. */
struct finding_group {
	struct finding_identity identity;
	enum verdict verdict;
	VEC(const struct finding *) members; /* hottest first */
	uint64_t samples;	     /* from hardware, only those that met another CPU's cache */
	double percent;		     /* of all samples of the profile */
	struct finding_group *match; /* on the other side, or NULL */
};

struct diff_change {
	enum diff_kind kind;
	bool worse; /* it is new, has a new kind of sharing, or grew */
	const struct finding_group *sides[SIDE_COUNT]; /* NULL where it is absent */
};

typedef VEC(struct finding_group) group_list;

struct changes {
	VEC(struct diff_change) list; /* by kind, then hottest first */
	group_list groups[SIDE_COUNT];
};

struct diff {
	struct findings findings[SIDE_COUNT];
	struct changes changes[FINDING_KIND_COUNT];
	bool comparable; /* both measured the same thing, so their shares can be compared */
};

void diff_init(struct diff *diff, const struct profile *before, const struct profile *after,
	       const struct findings_options *options);
void diff_deinit(struct diff *diff);

/* The side that describes the change: after, unless it vanished. */
static inline enum side latest_side(const struct diff_change *change)
{
	return change->sides[AFTER] ? AFTER : BEFORE;
}
