#include "analyze/diff/diff.h"

#include <math.h>
#include <string.h>

#include "analyze/findings/metric.h"

/* A share has changed if it moved by this factor, this many points and this many deviations. */
#define CHANGED_FACTOR 1.5
#define CHANGED_POINTS 1.0
#define CHANGED_DEVIATIONS 3.0

/* What two groups must have in common. */
enum key_part {
	KEY_PROGRAM = 1 << 0,
	KEY_NAME = 1 << 1,
	KEY_VERDICT = 1 << 2,
	KEY_ID = 1 << 3,
};

#define KEY_WHOLE (KEY_PROGRAM | KEY_NAME | KEY_VERDICT)

/* Each pass pairs what the stricter ones before it left over. */
static const unsigned int passes[] = {
	KEY_WHOLE, KEY_PROGRAM | KEY_NAME, KEY_NAME | KEY_VERDICT,
	KEY_NAME,  KEY_ID | KEY_VERDICT,   KEY_ID,
};

const char *change_name(enum diff_kind kind)
{
	static const char *const names[CHANGE_KIND_COUNT] = {
		[CHANGE_APPEARED] = "appeared",
		[CHANGE_CHANGED] = "changed",
		[CHANGE_VANISHED] = "vanished",
		[CHANGE_UNCHANGED] = "unchanged",
	};

	return names[kind];
}

const char *trend_name(enum trend trend)
{
	static const char *const names[] = {
		[TREND_BETTER] = "better",
		[TREND_WORSE] = "worse",
		[TREND_NOISE] = "within-noise",
	};

	return names[trend];
}

void cost_add(struct cost *sum, const struct cost *cost)
{
	sum->estimate = MIN(100, sum->estimate + cost->estimate);
	sum->low = MIN(100, sum->low + cost->low);
	sum->high = MIN(100, sum->high + cost->high);
	sum->reason = sum->reason ?: cost->reason;
}

/* A blind run may have cost more than it shows, so it can never be the cheaper side. */
static enum trend trend_of(const struct diff *diff, const struct cost *before,
			   const struct cost *after)
{
	bool blind_before = blind_reason(&diff->findings[BEFORE]->caveats);
	bool blind_after = blind_reason(&diff->findings[AFTER]->caveats);

	if (before->reason || after->reason || !diff->comparable)
		return TREND_UNKNOWN;
	if (after->low > before->high && !is_negligible(after))
		return blind_before ? TREND_UNKNOWN : TREND_WORSE;
	if (before->low > after->high && !is_negligible(before))
		return blind_after ? TREND_UNKNOWN : TREND_BETTER;
	return blind_before || blind_after ? TREND_UNKNOWN : TREND_NOISE;
}

enum trend total_trend(const struct diff *diff, struct cost before, struct cost after)
{
	before.high = MAX(before.high, diff->findings[BEFORE]->missed);
	after.high = MAX(after.high, diff->findings[AFTER]->missed);
	return trend_of(diff, &before, &after);
}

static int compare_keys(const struct finding_group *a, const struct finding_group *b,
			unsigned int key)
{
	const struct finding_identity *left = &a->identity, *right = &b->identity;
	int order = key & KEY_NAME ? strcmp(left->name, right->name) : 0;

	if (!order && key & KEY_PROGRAM)
		order = strcmp(left->program, right->program);
	if (!order && key & KEY_ID)
		order = strcmp(left->id, right->id);
	return !order && key & KEY_VERDICT ? COMPARE(a->verdict, b->verdict) : order;
}

static int compare_groups(const void *a, const void *b, void *key)
{
	const struct finding_group *left = *(struct finding_group *const *)a,
				   *right = *(struct finding_group *const *)b;

	return compare_keys(left, right, *(unsigned int *)key)
		       ?: COMPARE(left->members.items[0], right->members.items[0]);
}

typedef VEC(struct finding_group *) group_order;

/* The groups that have no match yet, by key and then hottest first. */
static group_order unmatched(group_list *groups, unsigned int key)
{
	group_order order = {};

	vec_for_each(group, groups)
		if (!group->match && (!(key & KEY_ID) || *group->identity.id))
			vec_push(&order, group);
	if (order.count)
		qsort_r(order.items, order.count, sizeof(*order.items), compare_groups, &key);
	return order;
}

static void group_deinit(struct finding_group *group)
{
	identity_deinit(&group->identity);
	vec_free(&group->members);
}

static void join_alike(group_list *groups)
{
	autofree group_order order = unmatched(groups, KEY_WHOLE);
	group_list joined = {};
	struct finding_group *last = NULL;

	vec_for_each(each, &order) {
		struct finding_group *group = *each;

		if (!last || compare_keys(last, group, KEY_WHOLE)) {
			last = vec_push(&joined, *group);
			continue;
		}
		vec_push(&last->members, group->members.items[0]);
		last->samples += group->samples;
		last->percent += group->percent;
		cost_add(&last->cost, &group->cost);
		group_deinit(group);
	}
	vec_free(groups);
	*groups = joined;
}

static void pair_up(struct changes *changes, unsigned int key)
{
	autofree group_order before = unmatched(&changes->groups[BEFORE], key);
	autofree group_order after = unmatched(&changes->groups[AFTER], key);

	for (size_t i = 0, j = 0; i < before.count && j < after.count;) {
		int order = compare_keys(before.items[i], after.items[j], key);

		if (!order) {
			before.items[i]->match = after.items[j];
			after.items[j]->match = before.items[i];
		}
		i += order <= 0;
		j += order >= 0;
	}
}

/* A hardware finding's own percentage is of all HITMs, so it would rise when another is fixed. */
static void add_finding(group_list *groups, const struct profile *profile,
			const struct finding *finding)
{
	struct finding_group group = {
		.identity = identify(profile, finding),
		.verdict = finding->verdict,
		.cost = finding->cost,
		.samples = has_hardware_alone(profile)
				   ? finding_samples_in(finding, MEM_CONTENDED)
				   : finding->seen[SEEN_SAMPLES] -
					     finding_samples_in(finding, MEM_BIT(MEM_RECORDS)),
	};

	uint64_t skipped = finding->due.seen[SEEN_SAMPLES] -
			   MIN(finding->due.seen[SEEN_SAMPLES], finding->seen[SEEN_SAMPLES]);

	group.percent = 100.0 * (group.samples + skipped) /
			MAX(profile_samples(profile) - profile_hardware_samples(profile) +
				    profile_skipped(profile),
			    1);
	vec_push(&group.members, finding);
	vec_push(groups, group);
}

struct cause {
	name_set names; /* by cause_names() */
	const struct finding_group *group;
};

typedef VEC(struct cause) cause_list;

static const struct finding_group *group_named(const cause_list *causes, const name_set *names)
{
	vec_for_each(cause, causes)
		vec_for_each(known, &cause->names)
			vec_for_each(name, names)
				if (!strcmp(*known, *name))
					return cause->group;
	return NULL;
}

/*
 * One run lists a table as a group, and another only its hottest lines. So a line takes the name of
 * a group with the same cause, on either side.
 */
static void name_lines_for_groups(struct diff *diff)
{
	autofree cause_list causes = {};

	for (int side = 0; side < SIDE_COUNT; side++)
		vec_for_each(group, &diff->causes.groups[side])
			if (is_group(group->members.items[0]))
				vec_push(&causes,
					 (struct cause){ cause_names(diff->findings[side]->profile,
								     group->members.items[0]),
							 group });
	for (int side = 0; causes.count && side < SIDE_COUNT; side++) {
		vec_for_each(line, &diff->causes.groups[side]) {
			if (is_group(line->members.items[0]))
				continue;

			cleanup(names_free) name_set names =
				cause_names(diff->findings[side]->profile, line->members.items[0]);
			const struct finding_group *group = group_named(&causes, &names);

			if (!group)
				continue;
			free(line->identity.name);
			line->identity.name = xstrdup(group->identity.name);
		}
	}
	vec_for_each(cause, &causes)
		names_free(&cause->names);
}

static bool clearly_exceeds(const struct finding_group *larger, const struct finding_group *smaller)
{
	/* Each count is taken as Poisson. */
	double variance = pow(larger->percent, 2) / MAX(larger->samples, 1) +
			  pow(smaller->percent, 2) / MAX(smaller->samples, 1);
	double gap = larger->percent - smaller->percent;

	return larger->percent >= CHANGED_FACTOR * smaller->percent && gap >= CHANGED_POINTS &&
	       gap >= CHANGED_DEVIATIONS * sqrt(variance);
}

static bool is_new_kind(enum verdict before, enum verdict after)
{
	return after != before && after != VERDICT_UNKNOWN && before != VERDICT_MIXED;
}

static enum trend share_trend(const struct finding_group *before, const struct finding_group *after)
{
	if (clearly_exceeds(after, before))
		return TREND_WORSE;
	return clearly_exceeds(before, after) ? TREND_BETTER : TREND_NOISE;
}

/* What is not listed may have cost as much as the run could miss. */
static struct cost cost_on(const struct findings *side, const struct finding_group *group)
{
	return group ? group->cost
		     : (struct cost){ .high = side->missed, .reason = side->cost.reason };
}

static struct diff_change change_of(const struct diff *diff, const struct finding_group *before,
				    const struct finding_group *after)
{
	struct cost was = cost_on(diff->findings[BEFORE], before);
	struct cost is = cost_on(diff->findings[AFTER], after);
	struct diff_change change = {
		.sides = { before, after },
		.cost_trend = trend_of(diff, &was, &is),
		.negligible = (!before || is_negligible(&was)) && (!after || is_negligible(&is)),
	};

	change.trend = change.cost_trend;
	if (!before || !after) {
		change.kind = after ? CHANGE_APPEARED : CHANGE_VANISHED;
		change.worse = after && !is_negligible(&is);
		return change;
	}
	if (change.trend == TREND_UNKNOWN && diff->comparable)
		change.trend = share_trend(before, after);

	bool grew = change.trend == TREND_WORSE, shrank = change.trend == TREND_BETTER;

	change.kind = grew || shrank || before->verdict != after->verdict ? CHANGE_CHANGED
									  : CHANGE_UNCHANGED;
	change.worse =
		(grew || is_new_kind(before->verdict, after->verdict)) && !is_negligible(&is);
	return change;
}

/* The higher of its two costs, or where there is none its share. */
static double weight_of(const struct diff_change *change)
{
	double weight = 0;

	for (int side = 0; side < SIDE_COUNT; side++) {
		const struct finding_group *group = change->sides[side];

		if (group)
			weight = MAX(weight,
				     group->cost.reason ? group->percent : group->cost.estimate);
	}
	return weight;
}

static int compare_changes(const void *a, const void *b)
{
	const struct diff_change *left = a, *right = b;
	int order =
		COMPARE(right->worse, left->worse) ?: COMPARE(left->negligible, right->negligible);

	order = order ?: COMPARE(weight_of(right), weight_of(left));
	return order
		       ?: compare_keys(left->sides[latest_side(left)],
				       right->sides[latest_side(right)], KEY_WHOLE);
}

static void find_changes(const struct diff *diff, struct changes *changes)
{
	for (int side = 0; side < SIDE_COUNT; side++)
		join_alike(&changes->groups[side]);
	for (size_t i = 0; i < ARRAY_SIZE(passes); i++)
		pair_up(changes, passes[i]);
	vec_for_each(group, &changes->groups[AFTER])
		vec_push(&changes->list, change_of(diff, group->match, group));
	vec_for_each(group, &changes->groups[BEFORE])
		if (!group->match)
			vec_push(&changes->list, change_of(diff, group, NULL));
	vec_sort(&changes->list, compare_changes);
}

void diff_init(struct diff *diff, const struct findings *before, const struct findings *after)
{
	*diff = (struct diff){
		.findings = { before, after },
		.comparable =
			has_hardware_alone(before->profile) == has_hardware_alone(after->profile),
	};
	for (int side = 0; side < SIDE_COUNT; side++) {
		vec_for_each(finding, &diff->findings[side]->all) {
			struct changes *changes =
				finding->redundant ? &diff->instructions : &diff->causes;

			add_finding(&changes->groups[side], diff->findings[side]->profile, finding);
		}
	}
	name_lines_for_groups(diff);
	find_changes(diff, &diff->causes);
	find_changes(diff, &diff->instructions);
	diff->trend = total_trend(diff, before->cost, after->cost);
}

static void changes_deinit(struct changes *changes)
{
	for (int side = 0; side < SIDE_COUNT; side++) {
		vec_for_each(group, &changes->groups[side])
			group_deinit(group);
		vec_free(&changes->groups[side]);
	}
	vec_free(&changes->list);
}

void diff_deinit(struct diff *diff)
{
	changes_deinit(&diff->causes);
	changes_deinit(&diff->instructions);
}
