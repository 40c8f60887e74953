#include "analyze/findings/managed.h"

#include <string.h>

#include "base/sort.h"

typedef VEC(uint32_t) id_set;

struct cause {
	struct finding *finding;
	const struct part *object; /* the busiest; NULL if none has a name */
	double percent;		   /* with those that it stands for */
	id_set members;		   /* the names of its hot members and arrays */
	id_set functions;	   /* the names of its hot ones */
};

struct weight {
	uint32_t id;
	/* End of key. */
	uint64_t samples;
};

typedef uint32_t id_of_access(const struct profile *profile, const struct access *access);

static const struct part *object_of(const struct profile *profile, const struct access *access)
{
	const struct field *field = &profile->fields.rows[access->field];

	return field_is_from_runtime(field) ? outermost_part(profile, field->part) : NULL;
}

bool is_managed(const struct profile *profile, const struct finding *finding)
{
	int64_t lead = 0;

	vec_for_each(placed, &finding->accesses)
		lead += (object_of(profile, placed->row) ? 1 : -1) *
			(int64_t)access_sightings(placed->row);
	return lead > 0;
}

enum verdict runtime_verdict(const struct profile *profile, const struct access *access)
{
	const struct part *object = object_of(profile, access);

	if (!object || !(object->flags & PART_INTERNAL))
		return VERDICT_UNKNOWN;
	return profile->parts.rows[profile->fields.rows[access->field].part].kind == PART_ELEMENT
		       ? VERDICT_FALSE
		       : VERDICT_TRUE;
}

static uint32_t member_name(const struct profile *profile, const struct access *access)
{
	const struct field *field = &profile->fields.rows[access->field];
	const struct part *part = &profile->parts.rows[field->part];

	return part->kind == PART_ELEMENT ? part->name : field->name;
}

static uint32_t function_name(const struct profile *profile, const struct access *access)
{
	return code_real_function(profile, &profile->codes.rows[access->code]);
}

/* A method is compiled by itself at first, and later into its callers. */
static uint32_t own_function_name(const struct profile *profile, const struct access *access)
{
	const struct frame *frames = profile->frames.rows;
	uint32_t frame = profile->codes.rows[access->code].frame;

	while (frames[frame].outer && is_jdk_name(profile_text(profile, frames[frame].function)))
		frame = frames[frame].outer;
	return frames[frame].function;
}

static void add_hot(id_set *set, const struct profile *profile, const struct finding *finding,
		    id_of_access *id_of)
{
	TABLE(struct weight) weights;
	uint64_t most = 0;

	table_init(&weights.table, sizeof(struct weight), sizeof(uint32_t));
	vec_for_each(placed, &finding->accesses) {
		struct weight *weight = table_get(&weights, .id = id_of(profile, placed->row));

		weight->samples += access_sightings(placed->row);
		most = MAX(most, weight->samples);
	}
	table_for_each(row, &weights)
		if (weights.rows[row].id && weights.rows[row].samples >= most / HOT_PART)
			vec_push(set, weights.rows[row].id);
	table_deinit(&weights.table);
}

static bool intersect(const id_set *a, const id_set *b)
{
	vec_for_each(x, a)
		vec_for_each(y, b)
			if (*x == *y)
				return true;
	return false;
}

/* However seldom: the code that ran before the JVM could be read has mostly been replaced. */
static bool runs_any_of(const struct profile *profile, const struct finding *finding,
			const id_set *functions)
{
	vec_for_each(placed, &finding->accesses)
		vec_for_each(function, functions)
			if (*function == own_function_name(profile, placed->row))
				return true;
	return false;
}

static struct cause cause_of(const struct profile *profile, struct finding *finding)
{
	struct cause cause = { .finding = finding, .percent = finding->percent };
	uint64_t most = 0;

	vec_for_each(placed, &finding->accesses) {
		if (object_of(profile, placed->row) && access_sightings(placed->row) >= most) {
			cause.object = object_of(profile, placed->row);
			most = access_sightings(placed->row);
		}
	}
	add_hot(&cause.members, profile, finding, member_name);
	add_hot(&cause.functions, profile, finding, function_name);
	add_hot(&cause.functions, profile, finding, own_function_name);
	return cause;
}

static bool is_lock(const struct cause *cause)
{
	return cause->object && cause->object->flags & PART_LOCK;
}

/* A monitor is named after its object's class. */
static bool guards(const struct profile *profile, const struct cause *lock,
		   const struct cause *data)
{
	const char *monitor = profile_text(profile, lock->object->name);
	const char *object = profile_text(profile, data->object->name);

	return is_lock(lock) && !strncmp(monitor, object, strlen(object)) &&
	       !strcmp(monitor + strlen(object), "." MONITOR_NAME);
}

static bool stands_for(const struct profile *profile, const struct cause *first,
		       const struct cause *other)
{
	enum verdict verdict = other->finding->verdict;
	bool agrees = verdict == first->finding->verdict || verdict == VERDICT_UNKNOWN;

	/* The runtime's own data is known by its name, whatever code uses each of its lines. */
	if (first->object && other->object && first->object->flags & PART_INTERNAL &&
	    first->object->name == other->object->name)
		return agrees;
	if (!first->object)
		return false;

	bool same_code = intersect(&first->functions, &other->functions);

	/* A line whose objects had moved before they could be named. */
	if (!other->object)
		return agrees && has_unknown_tenants(&profile->lines.rows[other->finding->line]) &&
		       (same_code || runs_any_of(profile, first->finding, &other->functions));
	/* Whoever takes the lock reads the header beside what the last holder wrote. */
	if (guards(profile, first, other))
		return same_code && verdict != VERDICT_FALSE;
	/*
	 * One edit serves all objects of the program's own class, but only the code tells apart
	 * the uses of an array or a class of the JDK. Inlining can hide that the code is the same
	 * as it was while the program warmed up, which leaves a much smaller finding.
	 */
	return agrees && intersect(&first->members, &other->members) &&
	       (first->object->flags & PART_RECORD || same_code ||
		other->finding->percent * HOT_PART < first->percent);
}

/* Those with a verdict first, then locks, then what has a name, and then in the order of rank. */
static int compare_causes(const void *left, const void *right)
{
	const struct cause *a = left, *b = right;

	int order = COMPARE(!a->finding->verdict, !b->finding->verdict);

	order = order ?: COMPARE(is_lock(b), is_lock(a)) ?: COMPARE(!a->object, !b->object);
	return order ?: COMPARE(a->finding, b->finding);
}

void fold_managed(const struct profile *profile, finding_list *findings)
{
	autofree VEC(struct cause) causes = {};
	autofree VEC(struct cause *) standing = {};

	vec_for_each(finding, findings)
		if (!finding->redundant &&
		    (is_managed(profile, finding) ||
		     has_unknown_tenants(&profile->lines.rows[finding->line])))
			vec_push(&causes, cause_of(profile, finding));
	vec_sort(&causes, compare_causes);
	vec_for_each(cause, &causes) {
		struct cause *known = NULL;

		vec_for_each(each, &standing)
			if (!known && stands_for(profile, *each, cause))
				known = *each;
		if (!known) {
			vec_push(&standing, cause);
			continue;
		}

		struct finding *first = known->finding;

		cause->finding->repeats = first;
		known->percent += cause->percent;
		*(is_group(first) ? &first->line_count : &first->repeat_count) +=
			cause->finding->line_count;
	}
	vec_for_each(cause, &causes) {
		vec_free(&cause->members);
		vec_free(&cause->functions);
	}
}
