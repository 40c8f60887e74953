#include "analyze/advice/struct_layout.h"

#include <string.h>

#define LONGEST_FUNCTION 48
/* A weaker conflict than this part of the strongest may be an accident of sampling. */
#define LEAST_CONFLICT 0.05

struct slot {
	struct arranged_member member;
	const struct use *busiest; /* NULL unless it is in a conflict */
	bool alone;		   /* it conflicts with every other member */
	size_t group;
};

struct slot_pair {
	const struct slot *earlier, *later;
	/* End of key. */
	double weight;
	bool conflicts;
};

struct arranger {
	const struct profile *profile;
	const struct struct_usage *usage;
	struct fix *fix;
	VEC(struct slot) slots; /* as declared */
	TABLE(struct slot_pair) pairs;
};

static int compare_slots(const void *left, const void *right)
{
	const struct declared_member *a = &((const struct slot *)left)->member.row,
				     *b = &((const struct slot *)right)->member.row;

	return COMPARE(a->offset, b->offset) ?: COMPARE(a->size, b->size);
}

static struct declared_member member_at(const struct use *use, size_t level)
{
	const struct part *part = use->levels.items[level].part;

	return (struct declared_member){
		.offset = (uint64_t)part->start - use->levels.items[level - 1].part->start,
		.size = part->size,
		.name = part->name,
	};
}

static struct slot *slot_of(const struct arranger *arranger, const struct use *use, size_t level)
{
	struct declared_member wanted = member_at(use, level);

	vec_for_each(slot, &arranger->slots)
		if (wanted.name && slot->member.row.name == wanted.name)
			return slot;
	if (!fix_part(arranger->profile, arranger->fix)->record && wanted.name)
		return NULL;
	/* A base class, an anonymous struct, or a later one of some bitfields. */
	vec_for_each(slot, &arranger->slots)
		if (wanted.offset - slot->member.row.offset < slot->member.row.size)
			return slot;
	return NULL;
}

/* Without the struct's record, only the members in conflict are known. */
static void list_members(struct arranger *arranger)
{
	const struct profile *profile = arranger->profile;
	uint32_t last = fix_record(profile, arranger->fix)->last;

	for (uint32_t id = last; id; id = profile->members.rows[id].previous)
		vec_push(&arranger->slots,
			 (struct slot){ .member.row = profile->members.rows[id] });
	vec_for_each(conflict, &arranger->usage->conflicts)
		for (int i = 0; !last && i < 2 && conflict->uses[i]; i++)
			if (!slot_of(arranger, conflict->uses[i], conflict->level))
				vec_push(&arranger->slots,
					 (struct slot){ .member.row = member_at(conflict->uses[i],
										conflict->level) });
	vec_sort(&arranger->slots, compare_slots);
}

static void note_use(struct slot *slot, const struct use *use)
{
	if (!slot->busiest || (COMPARE(use->written, slot->busiest->written)
				       ?: COMPARE(use->weight, slot->busiest->weight)) > 0)
		slot->busiest = use;
	slot->member.used = true;
}

static void find_conflicts(struct arranger *arranger, bool many_lines)
{
	double strongest = 0;

	for (int pass = 0; pass < 2; pass++) {
		vec_for_each(conflict, &arranger->usage->conflicts) {
			const struct use *second = conflict->uses[1] ?: conflict->uses[0];
			struct slot *a = slot_of(arranger, conflict->uses[0], conflict->level);
			struct slot *b = slot_of(arranger, second, conflict->level);

			if (!a || !b || (a == b && conflict->uses[1]))
				continue;

			struct slot_pair *pair =
				table_get(&arranger->pairs, .earlier = MIN(a, b), MAX(a, b));

			if (!pass) {
				pair->weight += conflict->weight;
				strongest = MAX(strongest, pair->weight);
			} else if (!many_lines || pair->weight >= LEAST_CONFLICT * strongest) {
				pair->conflicts = true;
				a->alone |= a == b;
				note_use(a, conflict->uses[0]);
				note_use(b, second);
			}
		}
	}
}

static bool fits_group(const struct arranger *arranger, const struct slot *slot, size_t group)
{
	const struct slot *first = arranger->slots.items;

	/* A member that must be alone is the last of its group, if it is there at all. */
	for (const struct slot *other = slot; other-- > first;) {
		if (other->group != group)
			continue;
		if (other->alone || slot->alone)
			return false;
		break;
	}
	table_for_each(id, &arranger->pairs) {
		const struct slot_pair *pair = &arranger->pairs.rows[id];

		if (pair->conflicts && pair->later == slot && pair->earlier != slot &&
		    pair->earlier->group == group)
			return false;
	}
	return true;
}

/* A member stays with the one before it if it can, so that as few as possible move. */
static size_t choose_groups(struct arranger *arranger)
{
	size_t count = 0, current = 0;

	vec_for_each(slot, &arranger->slots) {
		if (!fits_group(arranger, slot, current))
			for (current = 0; !fits_group(arranger, slot, current);)
				current++;
		slot->group = current;
		count = MAX(count, current + 1);
	}
	/* Members that were not seen in use may yet be read, so they keep away from writes. */
	for (size_t i = arranger->slots.count, reader = SIZE_MAX; i--;) {
		struct slot *slot = &arranger->slots.items[i];

		if (slot->busiest)
			reader = slot->busiest->written ? SIZE_MAX : slot->group;
		else if (reader != SIZE_MAX && !(slot->member.row.flags & MEMBER_BASE))
			slot->group = reader;
	}
	return count;
}

static char *describe_users(const struct profile *profile, const struct use *use)
{
	const struct code *code = &profile->codes.rows[use->code];
	const char *function = profile_text(profile, code_real_function(profile, code));
	bool named = *function && strlen(function) <= LONGEST_FUNCTION;
	const char *who = !use->written	   ? "Only read"
			  : use->contested ? "Shared between the threads"
					   : "Written by one thread at a time";

	if (use->written && !use->contested && use->sole_writer)
		who = "Written by one thread";
	return xasprintf("%s%s%s", who, named ? ", in " : "", named ? function : "");
}

static void add_group(struct arranger *arranger, size_t number)
{
	struct member_group group = {};
	struct slot all = {};

	vec_for_each(slot, &arranger->slots) {
		if (slot->group != number)
			continue;
		vec_push(&group.members, slot->member);
		if (slot->busiest)
			note_use(&all, slot->busiest);
	}
	if (all.busiest) {
		group.users = describe_users(arranger->profile, all.busiest);
		group.written = all.busiest->written;
	}
	vec_push(&arranger->fix->groups, group);
}

static void add_groups(struct arranger *arranger, size_t count)
{
	const struct slot *last = &arranger->slots.items[arranger->slots.count - 1];
	size_t open = last->member.row.flags & MEMBER_OPEN ? last->group : count - 1;
	uint64_t offset = 0;

	for (size_t number = 0; number < count; number++)
		if (number != open)
			add_group(arranger, number);
	add_group(arranger, open);
	vec_for_each(group, &arranger->fix->groups) {
		vec_for_each(member, &group->members) {
			arranger->fix->reordered |= member->row.offset < offset;
			offset = member->row.offset;
		}
	}
}

/* One that already starts a line keeps the alignment that it has. */
static void part_groups(struct arranger *arranger)
{
	struct fix *fix = arranger->fix;

	vec_for_each(group, &fix->groups) {
		struct arranged_member *first = group->members.items;

		first->parted = group > fix->groups.items && !(first->row.flags & MEMBER_BASE) &&
				first->row.alignment < profile_line_size(arranger->profile);
	}
}

/* Gives the member's new offset, and moves `end` past it. */
static uint64_t place(const struct fix *fix, const struct arranged_member *member, uint64_t *end)
{
	uint64_t start = *end;

	if (member->row.flags & MEMBER_BASE) {
		*end = MAX(*end, member->row.offset + member->row.size);
		return member->row.offset;
	}
	if (member->parted)
		start = fix->dialect->uses_gaps ? start + APART : roundup(start, APART);
	start = roundup(start, MAX(member->row.alignment, 1));
	*end = start + member->row.size;
	return start;
}

static bool is_elsewhere(const struct arranger *arranger, const struct arranged_member *member)
{
	const struct declared_member *row = &member->row;

	return !member->used && !(row->flags & MEMBER_BASE) && row->size &&
	       ((int64_t)row->offset >= arranger->usage->seen_to ||
		(int64_t)(row->offset + row->size) <= arranger->usage->seen_from);
}

/*
 * A member on another line may be busy in one thread, which no sample shows. Finds a member that
 * the new layout would bring onto one line with it, or the reverse: the later of the two.
 */
static struct arranged_member *find_newcomer(struct arranger *arranger, struct member_group **found)
{
	uint64_t end = 0, line_size = profile_line_size(arranger->profile);
	uint64_t free_from[2] = {}; /* for a member in conflict, and for one from elsewhere */

	vec_for_each(group, &arranger->fix->groups) {
		vec_for_each(member, &group->members) {
			uint64_t start = place(arranger->fix, member, &end);
			bool elsewhere = is_elsewhere(arranger, member);

			if (!elsewhere && !member->used)
				continue;
			*found = group;
			if (start < free_from[elsewhere] && member > group->members.items)
				return member;
			free_from[!elsewhere] = roundup(end, line_size);
		}
	}
	return NULL;
}

static void keep_other_lines_off(struct arranger *arranger)
{
	struct fix *fix = arranger->fix;
	struct arranged_member *newcomer;
	struct member_group *group;

	/* Gaps alone bring nothing closer. */
	if (fix->dialect->uses_gaps && !fix->reordered &&
	    (fix->dialect->pads_by_gaps || !fix->padded))
		return;
	while ((newcomer = find_newcomer(arranger, &group))) {
		struct member_group rest = { .written = group->written && newcomer->used };
		size_t index = group - fix->groups.items, kept = newcomer - group->members.items;

		rest.users = xstrdup("On another line now, and kept off these");
		if (newcomer->used) {
			rest.users = take_or(group->users, rest.users);
			group->written = false;
		}
		vec_push(&rest.members, *newcomer);
		for (size_t i = kept + 1; i < group->members.count; i++)
			vec_push(&rest.members, group->members.items[i]);
		group->members.count = kept;
		vec_push(&fix->groups, rest);
		memmove(&fix->groups.items[index + 2], &fix->groups.items[index + 1],
			(fix->groups.count - index - 2) * sizeof(rest));
		fix->groups.items[index + 1] = rest;
		part_groups(arranger);
	}
}

static void measure(struct fix *fix, const struct profile *profile)
{
	const struct declared_record *record = fix_record(profile, fix);
	const struct dialect *dialect = fix->dialect;
	uint64_t end = 0, alignment = MAX(record->alignment, 1);

	fix->size_before = record->size ?: fix_part(profile, fix)->size;
	if (fix->kind == FIX_PAD_STRUCT)
		end = fix->size_before;
	vec_for_each(group, &fix->groups)
		vec_for_each(member, &group->members)
			if (fix->kind == FIX_SPLIT_STRUCT && record->last)
				place(fix, member, &end);
	if (dialect->pads_by_gaps)
		end += end ? (fix->padded + fix->fenced) * APART : 0;
	else if (fix->padded || !dialect->uses_gaps)
		alignment = MAX(alignment, APART);
	fix->size_after = roundup(end, alignment);
}

void arrange_struct(struct fix *fix, const struct profile *profile,
		    const struct struct_usage *usage)
{
	struct arranger arranger = { .profile = profile, .usage = usage, .fix = fix };

	table_init(&arranger.pairs.table, sizeof(struct slot_pair),
		   offsetof(struct slot_pair, weight));
	list_members(&arranger);
	find_conflicts(&arranger, usage->seen_to == INT64_MAX);
	if (arranger.slots.count) {
		add_groups(&arranger, choose_groups(&arranger));
		part_groups(&arranger);
	}
	if (fix->kind == FIX_SPLIT_STRUCT)
		keep_other_lines_off(&arranger);
	measure(fix, profile);
	vec_free(&arranger.slots);
	table_deinit(&arranger.pairs.table);
}
