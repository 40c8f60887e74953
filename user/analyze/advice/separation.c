#include "analyze/advice/separation.h"

#include <string.h>

#include "analyze/advice/struct_layout.h"

/* On many lines, a change with a smaller part of the best one's weight is left out. */
#define LEAST_WEIGHT 0.2
/* A read with a smaller part of a line's samples is not worth a change. */
#define LEAST_READS 0.005
#define MAX_CHANGES 3
#define MAX_OTHER_LINES 8

/* The least evidence that is acted on. Each is tried only if those before it gave nothing. */
enum pass {
	PASS_CERTAIN,
	PASS_INSTANCES, /* different objects or elements are taken to have different users */
	PASS_MEMBERS,	/* and so are the members of one struct */
};

struct planner {
	const struct profile *profile;
	const struct usage *usage;
	const struct finding *finding;
	struct advice *advice;
	VEC(struct struct_usage) structs; /* for each fix */
	const struct use *first, *end;	  /* the uses on the line at hand */
	double weight;			  /* of the pair at hand */
	enum pass pass;

	/* The last answer of is_in_blocks(), which many pairs of one line ask for. */
	const struct use *blocks_line;
	uint64_t blocks_size;
	bool in_blocks;
};

static const struct part *part_at(const struct use *use, size_t level)
{
	return use->levels.items[level].part;
}

static enum owner owner_at(const struct use *use, size_t level)
{
	return use->levels.items[level].owner;
}

/* One edit of a type serves all its instances, and one list holds all variables. */
static bool is_same_edit(const struct planner *planner, const struct fix *fix, enum fix_kind kind,
			 const struct part *part)
{
	const struct part *known = fix_part(planner->profile, fix);

	if (changes_struct(fix->kind) && changes_struct(kind))
		return known->type == part->type && (known->type || known->record == part->record);
	return fix->kind == kind && (kind == FIX_PAD_VARIABLES || known->type == part->type);
}

/* `level` may be past the use's last, for a change that has no part. */
static struct fix *add(struct planner *planner, enum fix_kind kind, const struct use *use,
		       size_t level)
{
	uint32_t part = level < use->levels.count ? use->levels.items[level].id : 0;
	struct fix *found = NULL;

	vec_for_each(fix, &planner->advice->fixes)
		if (is_same_edit(planner, fix, kind, &planner->profile->parts.rows[part]))
			found = fix;
	if (!found) {
		found = advice_add(planner->advice, kind, dialect_of(planner->profile, use), part);
		vec_push(&planner->structs, (struct struct_usage){ .seen_to = INT64_MAX });
	}
	found->weight += planner->weight;
	return found;
}

static struct struct_usage *usage_of(struct planner *planner, const struct fix *fix)
{
	return &planner->structs.items[fix - planner->advice->fixes.items];
}

static void pad_struct(struct planner *planner, const struct use *use, size_t level, bool fenced)
{
	bool misplaced = part_at(use, level)->flags & PART_MISALIGNED;
	struct fix *fix =
		add(planner, misplaced ? FIX_ALLOCATE_ALIGNED : FIX_PAD_STRUCT, use, level);

	fix->padded = true;
	fix->fenced |= fenced;
}

/* Pads the outermost struct of the author's own, from `level` down. */
static bool pad_own_struct(struct planner *planner, const struct use *use, size_t level,
			   bool fenced)
{
	for (; level < use->levels.count; level++) {
		if (owner_at(use, level) == OWNER_DECLARES) {
			pad_struct(planner, use, level, fenced);
			return true;
		}
	}
	return false;
}

static void pad_variable(struct planner *planner, const struct use *use)
{
	struct fix *fix = add(planner, FIX_PAD_VARIABLES, use, 0);

	fix->fenced = true;
	vec_for_each(id, &fix->parts)
		if (planner->profile->parts.rows[*id].name == part_at(use, 0)->name)
			return;
	vec_push(&fix->parts, use->levels.items[0].id);
}

/* A lock or shared pointer keeps its own word beside the data, which can be aligned instead. */
static bool align_payload(struct planner *planner, const struct use *use)
{
	const struct dialect *dialect = dialect_of(planner->profile, use);

	for (size_t level = use->levels.count; level--;) {
		const char *generic = profile_text(planner->profile, part_at(use, level)->type);
		autofree char *type = without_arguments(generic);

		for (size_t i = 0; i < ARRAY_SIZE(dialect->holders) && dialect->holders[i]; i++) {
			if (strstr(type, dialect->holders[i]) && strcmp(type, generic) != 0 &&
			    (owner_at(use, level) != OWNER_LIBRARY ||
			     (level && owner_at(use, level - 1) == OWNER_CHOOSES))) {
				add(planner, FIX_ALIGN_PAYLOAD, use, level);
				return true;
			}
		}
	}
	return false;
}

/* Gives a use's whole variable or object lines of its own, if the author can. */
static bool isolate(struct planner *planner, const struct use *use, const struct use *other)
{
	if (!use->levels.count || owner_at(use, 0) == OWNER_LIBRARY)
		return false;

	bool alike = other->levels.count && part_at(other, 0)->type == part_at(use, 0)->type;

	if (part_at(use, 0)->kind == PART_VARIABLE) {
		if (owner_at(use, 0) == OWNER_DECLARES)
			pad_struct(planner, use, 0, true);
		else
			pad_variable(planner, use);
		return true;
	}
	if (use->contested && is_library_use(use))
		return false;
	if (!pad_own_struct(planner, use, 0, !alike) && !align_payload(planner, use))
		add(planner, FIX_PAD_OBJECTS, use, 0)->fenced |= !alike;
	return true;
}

static void separate_bytes(struct planner *planner, const struct use *a, const struct use *b)
{
	struct fix *fix = add(planner, FIX_SEPARATE_BYTES, a->users.count ? a : b, SIZE_MAX);

	/* The nearest such pair shows where one user's bytes end. */
	if (planner->finding->kind == FINDING_LINE &&
	    (fix->offsets[0] == fix->offsets[1] ||
	     offset_in_finding(planner->usage, b) <= fix->offsets[1])) {
		fix->offsets[0] = offset_in_finding(planner->usage, a);
		fix->offsets[1] = offset_in_finding(planner->usage, b);
	}
}

/* What is written moves. A variable that starts its line can stay, if the other leaves. */
static void separate_objects(struct planner *planner, const struct use *a, const struct use *b)
{
	bool moved = b->written && isolate(planner, b, a);
	bool stays = moved && a->levels.count && part_at(a, 0)->kind == PART_VARIABLE &&
		     part_at(a, 0)->start <= 0;

	if (a->written && !stays)
		moved |= isolate(planner, a, b);
	if (!moved && !isolate(planner, a->written ? b : a, a->written ? a : b) &&
	    !is_library_use(a) && !is_library_use(b))
		separate_bytes(planner, a, b);
}

/* Whether each thread writes a run of several elements, into which no other comes. */
static bool find_blocks(const struct planner *planner, uint64_t size)
{
	uint64_t all = 0;
	uint32_t writers = 0;
	bool wide = false;

	for (const struct use *use = planner->first; use < planner->end; use++) {
		uint64_t thread = use->sole_writer, own = 0, others = 0;
		bool first = true;

		if (!thread && use->written && use->users.count > 1)
			return false;
		for (const struct use *each = planner->first; thread && each < planner->end;
		     each++) {
			bool same = each->sole_writer == thread && each->line == use->line;

			first &= !same || each >= use;
			own |= same ? byte_mask(each->offset, each->size) : 0;
			others |= same ? each->changed
				       : (each->sole_writer ? byte_mask(each->offset, each->size)
							    : 0);
		}
		if (!own || !first)
			continue;

		uint32_t start = __builtin_ctzll(own), length = 64 - __builtin_clzll(own) - start;

		if (others & byte_mask(start, length))
			return false;
		wide |= length > size;
		writers++;
		for (uint64_t at = 0; at < MAX_LINE_SIZE; at += size)
			all |= (own | others) & byte_mask(at, size) ? byte_mask(at, size) : 0;
	}
	/* A thread stalls on the first element of its run, so probes must show the rest. */
	return wide || (size <= sizeof(uint64_t) &&
			(uint64_t)__builtin_popcountll(all) >= 2 * size * MAX(writers, 2));
}

static bool is_in_blocks(struct planner *planner, uint64_t size)
{
	if (planner->blocks_line != planner->first || planner->blocks_size != size)
		planner->in_blocks = find_blocks(planner, size);
	planner->blocks_line = planner->first;
	planner->blocks_size = size;
	return planner->in_blocks;
}

/* False if nothing is known but that the elements have different users. */
static bool separate_runs(struct planner *planner, const struct use *use, size_t level,
			  uint64_t size)
{
	const struct finding *finding = planner->finding;

	/* A thread that picks any element has a stride too, of one element. */
	if (finding->stride > size && finding->stride <= finding->size && !use->contested)
		add(planner, FIX_USE_BLOCKS, use, level);
	else if (size && size < finding->size && is_in_blocks(planner, size))
		add(planner, FIX_ALIGN_BLOCKS, use, level);
	else
		return false;
	return true;
}

static void separate_elements(struct planner *planner, const struct use *use, size_t level)
{
	if (separate_runs(planner, use, level, part_at(use, level)->size))
		return;
	if (owner_at(use, level) == OWNER_DECLARES)
		pad_struct(planner, use, level, false);
	else
		add(planner, FIX_PAD_ELEMENTS, use, level);
}

static void split_struct(struct planner *planner, struct conflict conflict)
{
	const struct use *use = conflict.uses[0];
	const struct part *record = part_at(use, conflict.level - 1);
	struct fix *fix = add(planner, FIX_SPLIT_STRUCT, use, conflict.level - 1);
	struct struct_usage *usage = usage_of(planner, fix);

	fix->kind = FIX_SPLIT_STRUCT;
	/* In an array, the last group of one lies beside the first of the next. */
	fix->padded |= record->kind == PART_ELEMENT || record->flags & PART_INDEXED ||
		       is_group(planner->finding);
	if (!usage->conflicts.count && !is_group(planner->finding) &&
	    !(record->flags & PART_FLOATING)) {
		usage->seen_from = -(record->start + use->position % planner->finding->size);
		usage->seen_to = usage->seen_from + planner->finding->size;
	}
	conflict.weight = planner->weight;
	vec_push(&usage->conflicts, conflict);
}

static void separate_members(struct planner *planner, const struct use *a, const struct use *b,
			     size_t level)
{
	const struct part *record = part_at(a, level - 1), *later = part_at(b, level);
	uint64_t start = level_start(a, level - 1), line_size = profile_line_size(planner->profile);

	if (owner_at(a, level - 1) != OWNER_DECLARES) {
		if (!pad_own_struct(planner, b, level, true) &&
		    !pad_own_struct(planner, a, level, true))
			align_payload(planner, a->written ? a : b);
	} else if (record->flags & PART_MISALIGNED &&
		   (a->position + a->offset - start) / line_size !=
			   (b->position + b->offset - start) / line_size) {
		add(planner, FIX_ALLOCATE_ALIGNED, a, level - 1);
	} else if (!later->name && later->type && owner_at(b, level) == OWNER_DECLARES) {
		pad_struct(planner, b, level, true); /* a base class takes no alignment in place */
	} else {
		split_struct(planner, (struct conflict){ .uses = { a, b }, .level = level });
	}
}

/* Bytes that only probes saw have no name, and beside an element are taken for another. */
static bool is_element_beside(const struct use *use, const struct use *other)
{
	return use->levels.count && part_at(use, 0)->flags & PART_INDEXED &&
	       owner_at(use, 0) != OWNER_LIBRARY &&
	       (other->levels.count ? part_at(use, 0)->type == part_at(other, 0)->type
				    : !other->users.count);
}

/* The change belongs where the ways to the two uses part. `a` comes first on the line. */
static void separate(struct planner *planner, const struct use *a, const struct use *b)
{
	enum relation relation = use_relation(a, b);
	size_t level = common_levels(a, b);
	bool nameless = !a->levels.count && !b->levels.count;
	bool inside = level && (level == a->levels.count || level == b->levels.count);
	bool members = level && !inside && part_at(b, level)->kind == PART_MEMBER;

	if (relation == RELATION_HARMLESS ||
	    (relation == RELATION_UNSURE &&
	     planner->pass < (members ? PASS_MEMBERS : PASS_INSTANCES)))
		return;
	planner->weight = MAX(MIN(a->weight, b->weight), 1);
	if (members) {
		separate_members(planner, a, b, level);
	} else if (nameless || inside) {
		const struct use *sampled = a->users.count ? a : b;

		/* Without a type, only one loop over both, or many lines alike, show an array. */
		bool array = a->code == b->code || is_group(planner->finding);

		if (!is_library_use(a) &&
		    !(array && separate_runs(planner, sampled, SIZE_MAX, sampled->size)))
			separate_bytes(planner, a, b);
	} else if (level || is_element_beside(a, b) || is_element_beside(b, a)) {
		const struct use *element = a->users.count || !b->levels.count ? a : b;

		if (owner_at(element, level) != OWNER_LIBRARY)
			separate_elements(planner, element, level);
	} else {
		separate_objects(planner, a, b);
	}
}

static void separate_pairs(struct planner *planner)
{
	const struct usage *usage = planner->usage;
	const struct use *last = usage->uses.items + usage->uses.count;
	bool group = planner->finding->kind != FINDING_LINE;
	double least = group ? 0 : LEAST_READS * planner->finding->seen[SEEN_SAMPLES];

	for (planner->end = usage->uses.items; planner->end < last;) {
		planner->first = planner->end;
		while (planner->end < last &&
		       (!group || planner->end->line == planner->first->line))
			planner->end++;
		for (const struct use *a = planner->first; a < planner->end; a++) {
			planner->weight = a->still;
			if (a->written && !a->sole_user && a->still > least)
				align_payload(planner, a);
			for (const struct use *b = a + 1; b < planner->end; b++)
				if ((a->written || a->weight >= least) &&
				    (b->written || b->weight >= least))
					separate(planner, a, b);
		}
	}
}

/* With no two users seen on one line, what is written most is parted from whatever is beside it. */
static void isolate_busiest(struct planner *planner)
{
	const struct use *use = NULL;

	vec_for_each(each, &planner->usage->uses)
		if (!use || (COMPARE(each->written, use->written)
				     ?: COMPARE(each->weight, use->weight)) > 0)
			use = each;
	if (!use || is_library_use(use))
		return;
	planner->first = planner->end = use;
	planner->blocks_line = NULL;
	planner->weight = use->weight;
	for (size_t level = use->levels.count; level--;) {
		const struct part *part = part_at(use, level);

		if ((part->kind == PART_ELEMENT || part->flags & PART_INDEXED) &&
		    part->size < planner->finding->size) {
			separate_elements(planner, use, level);
			return;
		}
	}

	size_t last = use->levels.count - 1;

	if (!use->levels.count) {
		if (!separate_runs(planner, use, SIZE_MAX, use->size))
			add(planner, FIX_SEPARATE_BYTES, use, SIZE_MAX);
	} else if (last && owner_at(use, last - 1) == OWNER_DECLARES &&
		   part_at(use, last)->size < part_at(use, last - 1)->size) {
		split_struct(planner, (struct conflict){ .uses = { use }, .level = last });
	} else {
		isolate(planner, use, &(struct use){});
	}
}

static void add_conflicts(struct struct_usage *known, const struct usage *mine,
			  const struct usage *theirs)
{
	struct conflict model = known->conflicts.items[0];

	vec_for_each(a, &mine->uses)
		vec_for_each(b, &theirs->uses)
			if (common_levels(a, model.uses[0]) >= model.level &&
			    common_levels(a, b) == model.level && a->levels.count > model.level &&
			    b->levels.count > model.level && use_relation(a, b) == RELATION_HARMFUL)
				vec_push(&known->conflicts,
					 ((struct conflict){ { a, b }, model.level, 1 }));
}

/* A struct with several contended lines gets one layout, for the users of them all. */
static void arrange(struct planner *planner, struct fix *fix, const struct findings *findings)
{
	const struct line *lines = planner->profile->lines.rows,
			  *own = &lines[planner->finding->line];
	struct struct_usage *known = usage_of(planner, fix);
	int64_t size = fix_part(planner->profile, fix)->size, line_size = planner->finding->size;
	uint64_t start = (own->position & -line_size) - known->seen_from;
	struct usage others[MAX_OTHER_LINES];
	size_t count = 0;
	bool spills =
		known->seen_to != INT64_MAX && (known->seen_from > 0 || known->seen_to < size);

	for (size_t i = 0; findings && spills && i < findings->all.count; i++) {
		const struct finding *other = &findings->all.items[i];
		const struct line *line = &lines[other->line];
		int64_t offset = (line->position & -line_size) - start;

		if (other == planner->finding || other->kind != FINDING_LINE || !other->verdict ||
		    line->object != own->object || line->space != own->space ||
		    offset <= -line_size || offset >= size || count == MAX_OTHER_LINES)
			continue;
		if (offset + line_size == known->seen_from)
			known->seen_from = offset;
		if (offset == known->seen_to)
			known->seen_to += line_size;
		usage_init(&others[count++], planner->profile, other);
		add_conflicts(known, planner->usage, &others[count - 1]);
		for (size_t j = 0; j < count; j++)
			add_conflicts(known, &others[j], &others[count - 1]);
	}
	arrange_struct(fix, planner->profile, known);
	while (count)
		usage_deinit(&others[--count]);
}

static int compare_fixes(const void *left, const void *right)
{
	const struct fix *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: COMPARE(a->kind, b->kind);
}

static bool is_for_arrays(enum fix_kind kind)
{
	return kind == FIX_PAD_ELEMENTS || kind == FIX_PAD_STRUCT || kind == FIX_ALIGN_BLOCKS ||
	       kind == FIX_USE_BLOCKS;
}

/* Padding the elements of a row pads the row as well. */
static bool is_covered_by(const struct profile *profile, const struct fix *fix,
			  const struct fix *other)
{
	const struct part *part = fix_part(profile, other), *whole = fix_part(profile, fix);

	if (fix->kind != FIX_PAD_ELEMENTS ||
	    (other->kind != FIX_PAD_ELEMENTS && other->kind != FIX_PAD_STRUCT))
		return false;
	while (part->outer && part->kind == PART_ELEMENT) {
		part = &profile->parts.rows[part->outer];
		if (part->type == whole->type && part->name == whole->name)
			return true;
	}
	return false;
}

/* Lines of one array can suggest different changes, as each has few samples. The strongest wins. */
static void keep_strongest(struct advice *advice, const struct planner *planner)
{
	for (size_t i = advice->fixes.count; i--;) {
		struct fix *fix = &advice->fixes.items[i];
		bool covered = false;

		vec_for_each(other, &advice->fixes)
			covered |= other != fix && other->weight >= LEAST_WEIGHT * fix->weight &&
				   is_covered_by(planner->profile, fix, other);
		if (covered)
			advice_remove(advice, fix);
	}
	vec_sort(&advice->fixes, compare_fixes);
	for (size_t i = advice->fixes.count; i-- > 1;) {
		struct fix *fix = &advice->fixes.items[i];
		bool weak = fix->kind == FIX_SEPARATE_BYTES ||
			    (is_group(planner->finding) &&
			     fix->weight < LEAST_WEIGHT * advice->fixes.items->weight);

		for (const struct fix *better = advice->fixes.items; better < fix; better++)
			weak |= is_for_arrays(fix->kind) && is_for_arrays(better->kind) &&
				fix->kind != better->kind &&
				fix_part(planner->profile, fix)->type ==
					fix_part(planner->profile, better)->type;
		if (weak)
			advice_remove(advice, fix);
	}
	while (advice->fixes.count > MAX_CHANGES)
		advice_remove(advice, &advice->fixes.items[MAX_CHANGES]);
}

void plan_separation(struct advice *advice, const struct usage *usage,
		     const struct findings *findings)
{
	struct planner planner = { .profile = usage->profile,
				   .usage = usage,
				   .finding = usage->finding,
				   .advice = advice };

	/* Most lines of a group have too few samples for certainty. */
	planner.pass = is_group(usage->finding) ? PASS_INSTANCES : PASS_CERTAIN;
	for (; planner.pass <= PASS_MEMBERS && !advice->fixes.count; planner.pass++)
		separate_pairs(&planner);
	if (!advice->fixes.count && usage->finding->verdict == VERDICT_FALSE)
		isolate_busiest(&planner);
	vec_for_each(fix, &advice->fixes)
		if (changes_struct(fix->kind))
			arrange(&planner, fix, findings);
	keep_strongest(advice, &planner);
	vec_for_each(known, &planner.structs)
		vec_free(&known->conflicts);
	vec_free(&planner.structs);
}
