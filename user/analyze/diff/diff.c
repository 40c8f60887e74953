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
		.samples = has_mem_classes(profile) ? finding_samples_in(finding, MEM_CONTENDED)
						    : finding->seen[SEEN_SAMPLES],
	};

	group.percent = 100.0 * group.samples / MAX(profile_samples(profile), 1);
	vec_push(&group.members, finding);
	vec_push(groups, group);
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

static struct diff_change change_of(const struct finding_group *before,
				    const struct finding_group *after, bool comparable)
{
	struct diff_change change = { .sides = { before, after } };

	if (!before || !after) {
		change.kind = after ? CHANGE_APPEARED : CHANGE_VANISHED;
		change.worse = after;
		return change;
	}

	bool grew = comparable && clearly_exceeds(after, before);
	bool shrank = comparable && clearly_exceeds(before, after);

	change.kind = grew || shrank || before->verdict != after->verdict ? CHANGE_CHANGED
									  : CHANGE_UNCHANGED;
	change.worse = grew || is_new_kind(before->verdict, after->verdict);
	return change;
}

static int compare_changes(const void *a, const void *b)
{
	const struct diff_change *left = a, *right = b;
	const struct finding_group *first = left->sides[latest_side(left)];
	const struct finding_group *second = right->sides[latest_side(right)];

	if (left->kind != right->kind)
		return COMPARE(left->kind, right->kind);
	return COMPARE(second->samples, first->samples) ?: compare_keys(first, second, KEY_WHOLE);
}

static void find_changes(struct changes *changes, bool comparable)
{
	for (int side = 0; side < SIDE_COUNT; side++)
		join_alike(&changes->groups[side]);
	for (size_t i = 0; i < ARRAY_SIZE(passes); i++)
		pair_up(changes, passes[i]);
	vec_for_each(group, &changes->groups[AFTER])
		vec_push(&changes->list, change_of(group->match, group, comparable));
	vec_for_each(group, &changes->groups[BEFORE])
		if (!group->match)
			vec_push(&changes->list, change_of(group, NULL, comparable));
	vec_sort(&changes->list, compare_changes);
}

void diff_init(struct diff *diff, const struct profile *before, const struct profile *after,
	       const struct findings_options *options)
{
	const struct profile *profiles[SIDE_COUNT] = { before, after };

	*diff = (struct diff){ .comparable = has_mem_classes(before) == has_mem_classes(after) };
	for (int side = 0; side < SIDE_COUNT; side++) {
		findings_init(&diff->findings[side], profiles[side], options);
		vec_for_each(finding, &diff->findings[side].all)
			add_finding(&diff->changes[finding->kind].groups[side], profiles[side],
				    finding);
	}
	for (int kind = 0; kind < FINDING_KIND_COUNT; kind++)
		find_changes(&diff->changes[kind], diff->comparable);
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
	for (int kind = 0; kind < FINDING_KIND_COUNT; kind++)
		changes_deinit(&diff->changes[kind]);
	for (int side = 0; side < SIDE_COUNT; side++)
		findings_deinit(&diff->findings[side]);
}
