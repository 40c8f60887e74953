#include "analyze/advice/remedy.h"

#define MAX_CHAIN 64

/* A used span, with its parts from the object down. */
struct party {
	const struct span *span;
	int64_t base; /* of its own line, in the finding */
	uint32_t parts[MAX_CHAIN];
	int count;
};

struct planner {
	const struct profile *profile;
	remedy_list *remedies;
	VEC(struct party) parties;
	int64_t line_size;
};

static struct party party_of(const struct profile *profile, const struct span *span)
{
	struct party party = { .span = span, .base = span->offset & -profile_line_size(profile) };
	uint32_t innermost = profile->fields.rows[span->field].part;

	for (uint32_t id = innermost; id; id = profile->parts.rows[id].outer)
		party.count++;
	if (party.count > MAX_CHAIN)
		party.count = 0;
	for (uint32_t id = innermost, i = party.count; i; id = profile->parts.rows[id].outer)
		party.parts[--i] = id;
	return party;
}

static const struct part *part_at(const struct planner *planner, const struct party *party,
				  int level)
{
	return &planner->profile->parts.rows[party->parts[level]];
}

static int64_t start_at(const struct planner *planner, const struct party *party, int level)
{
	const struct part *part = part_at(planner, party, level);

	return part->flags & PART_FLOATING ? 0 : (int64_t)((uint64_t)part->start + party->base);
}

/* How many parts two parties have in common. The halves of a double line share none by id. */
static int shared_levels(const struct planner *planner, const struct party *a,
			 const struct party *b)
{
	int level = 0;

	while (level < a->count && level < b->count &&
	       part_at(planner, a, level)->name == part_at(planner, b, level)->name &&
	       part_at(planner, a, level)->type == part_at(planner, b, level)->type &&
	       start_at(planner, a, level) == start_at(planner, b, level))
		level++;
	return level;
}

/* One edit of a type serves all its instances. */
static bool same_edit(const struct part *parts, const struct remedy *a, const struct remedy *b)
{
	const struct part *x = &parts[a->part], *y = &parts[b->part];

	if (a->kind != b->kind || x->type != y->type)
		return false;
	if (a->kind == REMEDY_MEMBER || a->kind == REMEDY_FOLLOWER)
		return x->name == y->name && parts[x->outer].type == parts[y->outer].type;
	return x->name == y->name || (a->kind != REMEDY_VARIABLE && x->flags & PART_RECORD);
}

static void add(struct planner *planner, enum remedy_kind kind, const struct party *party,
		int level)
{
	struct remedy remedy = { .kind = kind, .field = party->span->field };

	if (kind != REMEDY_OFFSETS) {
		/* A base class starts where its first member does. */
		while (!part_at(planner, party, level)->name && level + 1 < party->count)
			level++;
		remedy.part = party->parts[level];
		remedy.start = start_at(planner, party, level);
	}
	vec_for_each(known, planner->remedies)
		if (same_edit(planner->profile->parts.rows, known, &remedy))
			return;
	vec_push(planner->remedies, remedy);
}

static bool has_one_user(const struct span *span, uint32_t *thread)
{
	const thread_list *lists[] = { &span->readers, &span->writers };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		vec_for_each(user, lists[i]) {
			if (*thread && *thread != *user)
				return false;
			*thread = *user;
		}
	}
	return span->readers.count || span->writers.count;
}

static bool conflict(const struct span *a, const struct span *b, enum verdict verdict)
{
	uint32_t thread = 0;

	if (!a->written && !b->written)
		return false;
	if (verdict != VERDICT_FALSE && a->contested && b->contested)
		return false;
	return !has_one_user(a, &thread) || !has_one_user(b, &thread);
}

static bool is_cut_between(const struct planner *planner, int64_t after, int64_t up_to)
{
	vec_for_each(remedy, planner->remedies)
		if (remedy->kind == REMEDY_MEMBER && remedy->start > after &&
		    remedy->start <= up_to)
			return true;
	return false;
}

/* Aligning a member aligns its struct, which can bring members from other lines onto these. */
static void guard_members(struct planner *planner, const struct party *first, int level)
{
	const struct part *record = part_at(planner, first, level - 1);
	int64_t start = start_at(planner, first, level - 1);
	const struct party *last = first;

	vec_for_each(party, &planner->parties) {
		if (shared_levels(planner, first, party) < level || party->count <= level)
			continue;
		first = party < first ? party : first;
		last = party;
	}
	if (start < 0 && start_at(planner, first, level) != start)
		add(planner, REMEDY_MEMBER, first, level);
	if (record->size > (uint64_t)planner->line_size - start &&
	    part_at(planner, last, level)->next)
		add(planner, REMEDY_FOLLOWER, last, level);
}

static void separate_members(struct planner *planner, const struct party *a, const struct party *b,
			     int level)
{
	enum language language = planner->profile->fields.rows[b->span->field].language;

	/* rustc orders members as it likes, so each one that is written needs lines of its own. */
	if (language == LANGUAGE_RUST) {
		if (a->span->written)
			add(planner, REMEDY_MEMBER, a, level);
		if (b->span->written)
			add(planner, REMEDY_MEMBER, b, level);
		return;
	}
	if (is_cut_between(planner, start_at(planner, a, level), start_at(planner, b, level)))
		return;
	add(planner, REMEDY_MEMBER, b, level);
	/* Go can only pad, which moves nothing closer. */
	if (language != LANGUAGE_GO)
		guard_members(planner, a, level);
}

static void isolate_object(struct planner *planner, const struct party *party)
{
	const struct part *object = part_at(planner, party, 0);

	if (!party->count) {
		add(planner, REMEDY_OFFSETS, party, 0);
		return;
	}
	if (object->flags & PART_FLOATING) {
		int level = 1;

		while (level + 1 < party->count &&
		       part_at(planner, party, level)->flags & PART_FLOATING)
			level++;
		add(planner, REMEDY_ELEMENTS, party, MIN(level, party->count - 1));
	} else if (object->kind == PART_VARIABLE) {
		add(planner, REMEDY_VARIABLE, party, 0);
	} else if (object->flags & PART_MISALIGNED) {
		add(planner, REMEDY_MISALIGNED, party, 0);
	} else {
		add(planner, object->flags & PART_INDEXED ? REMEDY_ELEMENTS : REMEDY_ALLOCATION,
		    party, 0);
	}
}

/* `a` comes before `b` on the line. */
static void separate(struct planner *planner, const struct party *a, const struct party *b)
{
	int level = shared_levels(planner, a, b);

	if (!level) {
		if (a->count)
			isolate_object(planner, a);
		if (b->count || !a->count)
			isolate_object(planner, b);
	} else if (level == a->count || level == b->count) {
		add(planner, REMEDY_OFFSETS, b, 0);
	} else if (part_at(planner, b, 0)->flags & PART_MISALIGNED) {
		add(planner, REMEDY_MISALIGNED, b, 0);
	} else if (part_at(planner, b, level)->kind == PART_ELEMENT) {
		add(planner, REMEDY_ELEMENTS, b, level);
	} else {
		separate_members(planner, a, b, level);
	}
}

/* For a field whose neighbours are not known. */
static void isolate_field(struct planner *planner, uint32_t field)
{
	const struct profile *profile = planner->profile;
	struct span span = { .field = field };
	struct party party = party_of(profile, &span);
	int last = party.count - 1;

	for (int level = last; level >= 0; level--) {
		const struct part *part = part_at(planner, &party, level);

		if ((part->kind == PART_ELEMENT || part->flags & PART_INDEXED) &&
		    part->size < profile_line_size(profile)) {
			add(planner, REMEDY_ELEMENTS, &party, level);
			return;
		}
	}
	if (last <= 0 || part_at(planner, &party, last)->kind != PART_MEMBER ||
	    part_at(planner, &party, last)->size == part_at(planner, &party, 0)->size) {
		isolate_object(planner, &party);
		return;
	}
	add(planner, REMEDY_MEMBER, &party, last);
	if (part_at(planner, &party, last)->next &&
	    profile->fields.rows[field].language <= LANGUAGE_CXX)
		add(planner, REMEDY_FOLLOWER, &party, last);
}

void plan_remedies(remedy_list *remedies, const struct profile *profile,
		   const struct finding *finding, const struct layout *layout)
{
	struct planner planner = { profile, remedies, .line_size = finding->size };

	vec_for_each(span, &layout->spans)
		if (span_is_used(span))
			vec_push(&planner.parties, party_of(profile, span));
	/* Nearest first, so that one cut can serve the pairs further apart. */
	vec_for_each(b, &planner.parties)
		for (const struct party *a = b; a-- > planner.parties.items;)
			if (conflict(a->span, b->span, finding->verdict))
				separate(&planner, a, b);
	/* The other thread's accesses may have gone unsampled. */
	if (!remedies->count && planner.parties.count == 1)
		isolate_field(&planner, planner.parties.items->span->field);
	if (finding->kind == FINDING_SITE)
		isolate_field(&planner, finding->field);
	vec_free(&planner.parties);
}
