#include "analyze/advice/usage.h"

#include <math.h>
#include <string.h>

#include "analyze/findings/identity.h"
#include "analyze/findings/judge.h"

/* A smaller part of the accesses is taken for setting up, or for an occasional look. */
#define STRAY 0.02
/* How unlikely chance must be, as the reason that two uses were seen in different threads. */
#define CHANCE 1e-3
#define MOSTLY_SAME_THREADS 0.75

struct known_use {
	uint32_t line, field, offset, size;
	/* End of key. */
	uint32_t index;
	double busiest;
};

static uint64_t bytes_of(const struct use *use)
{
	return byte_mask(use->offset, use->size);
}

static struct use *add_use(struct usage *usage, struct known_use key)
{
	struct use use = { .line = key.line, .field = key.field, .offset = key.offset };

	use.size = key.size;
	use.position = usage->profile->lines.rows[key.line].position;
	return vec_push(&usage->uses, use);
}

static struct known_use key_of(const struct profile *profile, const struct placed_access *placed)
{
	const struct access *access = placed->row;
	const struct field *field = &profile->fields.rows[access->field];

	if (access->field)
		return (struct known_use){
			.line = access->line, access->field, field->offset, field->size
		};
	return (struct known_use){ .line = access->line,
				   0,
				   access->offset,
				   MIN(MAX(placed->size, 1), MAX_LINE_SIZE - access->offset) };
}

static struct user *user_of(struct use *use, uint64_t thread)
{
	vec_for_each(user, &use->users)
		if (user->thread == thread)
			return user;
	return vec_push(&use->users, (struct user){ .thread = thread });
}

static void add_access(struct use *use, const struct usage *usage,
		       const struct placed_access *placed)
{
	const struct finding *finding = usage->finding;
	const struct access *access = placed->row;
	struct user *user = user_of(use, access_thread(usage->profile, access));
	line_mask bytes = (line_mask)byte_mask(0, MAX(placed->size, 1)) << placed->offset;
	bool writes = access->kind & ACCESS_STORE;
	double seen = MAX(access_sightings(access), 1);

	user->uses += seen;
	user->writes += writes ? seen : 0;
	use->weight += seen;
	use->bystanding += placed->bystander ? seen : 0;
	use->changed |= access->changed;
	use->written |= writes;
	/* A group's masks mix the offsets of all its lines. */
	if (finding->kind != FINDING_LINE)
		return;
	use->still += placed->bystander && !(finding->written & bytes) ? seen : 0;
	use->written |= !!(finding->written & bytes);
	use->contested |= !!(finding->contested & bytes);
}

static void add_accesses(struct usage *usage)
{
	TABLE(struct known_use) known;

	table_init(&known.table, sizeof(struct known_use), offsetof(struct known_use, index));
	vec_for_each(placed, &usage->finding->accesses) {
		struct known_use key = key_of(usage->profile, placed);

		key.index = usage->uses.count;

		struct known_use *row = table_row(&known.table, table_intern(&known.table, &key));
		struct use *use = row->index < usage->uses.count ? &usage->uses.items[row->index]
								 : add_use(usage, key);

		add_access(use, usage, placed);
		if (!use->code || access_sightings(placed->row) > row->busiest) {
			row->busiest = access_sightings(placed->row);
			use->code = placed->row->code;
			use->caller = usage->profile->stacks.rows[placed->row->stack].code;
		}
	}
	table_deinit(&known.table);
}

static int compare_uses(const void *left, const void *right)
{
	const struct use *a = left, *b = right;

	return COMPARE(a->position, b->position) ?: COMPARE(a->line, b->line) ?: COMPARE(a->offset, b->offset) ?: COMPARE(a->size, b->size) ?: COMPARE(a->field, b->field);
}

/*
 * A plain store is seldom sampled, so some writers are known only by what probes saw change. The
 * fields of a line were added together, and lie around those of its accesses.
 */
static void add_unsampled_writes(struct usage *usage, size_t first, size_t end)
{
	const struct profile *profile = usage->profile;
	uint32_t line = usage->uses.items[first].line, id = 0;
	uint64_t changed = profile->lines.rows[line].watched, covered = 0, others = 0;

	for (size_t i = first; i < end; i++) {
		others |= usage->uses.items[i].changed;
		covered |= bytes_of(&usage->uses.items[i]);
		id = usage->uses.items[i].field ?: id;
	}
	changed |= others;
	for (size_t i = first; i < end; i++)
		usage->uses.items[i].written |= !!(changed & bytes_of(&usage->uses.items[i]));
	while (id > 1 && profile->fields.rows[id - 1].line == line)
		id--;
	for (; id && id <= profile->fields.count && profile->fields.rows[id].line == line; id++) {
		const struct field *field = &profile->fields.rows[id];

		if (!(byte_mask(field->offset, field->size) & changed & ~covered))
			continue;
		covered |= byte_mask(field->offset, field->size);
		add_use(usage, (struct known_use){ .line = line, id, field->offset, field->size })
			->written = true;
	}
	if (others & ~covered)
		add_use(usage,
			(struct known_use){
				.line = line, 0, __builtin_ctzll(others & ~covered), 1 })
			->written = true;
}

/* A group has few samples on each line, so what is written on one counts as written on all. */
static void pool_writes(struct usage *usage)
{
	TABLE(struct pooled {
		uint64_t name;
		bool written;
	}) fields;
	autofree uint32_t *ids = xcalloc(usage->uses.count + 1, sizeof(*ids));

	table_init(&fields.table, sizeof(struct pooled), sizeof(uint64_t));
	vec_for_each(use, &usage->uses) {
		autofree char *name =
			plain_field_name(usage->profile, &(struct access){ .field = use->field });
		uint32_t id = table_id(&fields,
				       .name = *name ? hash_bytes(name, strlen(name)) : use->code);

		fields.rows[id].written |= use->written;
		ids[use - usage->uses.items] = id;
	}
	vec_for_each(use, &usage->uses) {
		use->written = fields.rows[ids[use - usage->uses.items]].written;
		use->contested = use->written && use->bystanding < use->weight / 2;
	}
	table_deinit(&fields.table);
}

static void find_sole_users(struct use *use)
{
	double writes = 0;

	vec_for_each(user, &use->users)
		writes += user->writes;
	vec_for_each(user, &use->users) {
		if (user->uses >= (1 - STRAY) * use->weight)
			use->sole_user = user->thread;
		if (user->writes > 0 && user->writes >= (1 - STRAY) * writes)
			use->sole_writer = user->thread;
	}
}

void usage_init(struct usage *usage, const struct profile *profile, const struct finding *finding)
{
	bool in_library = is_library_finding(profile, finding);

	*usage = (struct usage){ .profile = profile, .finding = finding };
	add_accesses(usage);
	vec_sort(&usage->uses, compare_uses);
	for (size_t first = 0, end = 0, count = usage->uses.count; first < count; first = end) {
		while (end < count && usage->uses.items[end].line == usage->uses.items[first].line)
			end++;
		add_unsampled_writes(usage, first, end);
	}
	vec_sort(&usage->uses, compare_uses);
	if (finding->kind != FINDING_LINE)
		pool_writes(usage);
	vec_for_each(use, &usage->uses) {
		find_sole_users(use);
		use->levels = field_levels(profile, use->field, use->code, in_library);
		/* Its writer may be a bystander, while its readers are after these very bytes. */
		use->contested |= use->sole_writer && !use->sole_user && finding->verdict &&
				  use->bystanding < use->weight / 2;
		if (finding->verdict == VERDICT_FALSE || !use->written)
			use->contested = false;
		if (!use->written)
			use->bystanding = use->weight;
	}
}

void usage_deinit(struct usage *usage)
{
	vec_for_each(use, &usage->uses) {
		vec_free(&use->levels);
		vec_free(&use->users);
	}
	vec_free(&usage->uses);
}

/* Whether `a` keeps out of threads that `b` runs in, more than chance would explain. */
static bool avoids_threads_of(const struct use *a, const struct use *b)
{
	double common = 0;

	vec_for_each(mine, &a->users)
		vec_for_each(theirs, &b->users)
			if (mine->thread == theirs->thread && mine->uses >= STRAY * a->weight)
				common += theirs->uses;

	double share = (common + 0.5) / (b->weight + 1);

	return b->users.count && share < MOSTLY_SAME_THREADS && pow(share, a->weight) < CHANCE;
}

static bool saw_change(const struct use *watcher, const struct use *other)
{
	return watcher->line == other->line && watcher->changed & bytes_of(other);
}

enum relation use_relation(const struct use *a, const struct use *b)
{
	if ((!a->written && !b->written) || (a->line == b->line && bytes_of(a) & bytes_of(b)))
		return RELATION_HARMLESS;
	if (a->contested || b->contested) {
		const struct use *other = a->contested ? b : a;

		return !other->contested && other->bystanding > 0 ? RELATION_HARMFUL
								  : RELATION_HARMLESS;
	}
	if (a->sole_user && a->sole_user == b->sole_user)
		return RELATION_HARMLESS;
	if (saw_change(a, b) || saw_change(b, a) || avoids_threads_of(a, b) ||
	    avoids_threads_of(b, a))
		return RELATION_HARMFUL;
	return a->users.count && b->users.count ? RELATION_UNSURE : RELATION_HARMLESS;
}

size_t common_levels(const struct use *a, const struct use *b)
{
	size_t level = 0;

	for (; level < a->levels.count && level < b->levels.count; level++) {
		const struct part *x = a->levels.items[level].part,
				  *y = b->levels.items[level].part;

		if (x->name != y->name || x->type != y->type ||
		    (!((x->flags | y->flags) & PART_FLOATING) &&
		     level_start(a, level) != level_start(b, level)))
			break;
	}
	return level;
}
