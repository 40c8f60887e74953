/* The annotated functions of the HTML page, and where in them each instruction of a profile is. */
#include "report/annotate/annotate.h"
#include "report/formats/page_data.h"

/* Each function takes a request to a symbol worker, and each instruction about 200 bytes. */
struct room {
	size_t functions, instructions;
};

static const struct room room_for_accesses = { 200, 50000 }, room_for_others = { 40, 20000 };

/* This many of the profile's hottest functions come before any caller. */
#define HOTTEST_FUNCTIONS 10

/* The members of its JSON, which `root` owns. */
struct page_code {
	json_t *root, *annotations, *places, *obstacles;
	size_t instructions;
};

static struct page_code page_code_create(const char *absent)
{
	struct page_code page = { .annotations = json_array(),
				  .places = json_array(),
				  .obstacles = json_array() };

	page.root = json_pack("{so so so ss}", "annotations", page.annotations, "places",
			      page.places, "obstacles", page.obstacles, "absent", absent);
	return page;
}

/* Takes over `annotation`. */
static void add_place(struct page_code *page, const struct report *report, uint32_t code,
		      json_t *annotation, size_t index)
{
	const struct code *row = &report->profile->codes.rows[code];
	autofree char *location = code_label(report, code);

	json_array_append_new(
		page->places,
		json_pack("[oosooo]", count_json(code),
			  string_json(report, report->profile->dsos.rows[row->dso].name), location,
			  address_json(report, row->ip), annotation, count_json(index)));
}

static void add_annotation(const struct annotation *annotation, const struct report *report,
			   void *context)
{
	struct page_code *page = context;
	json_t *object = annotation_json(annotation, report), *instruction;
	size_t index;

	/* The page does not draw these, and they are half of the bytes. */
	json_array_foreach(json_object_get(object, "instructions"), index, instruction)
	{
		json_object_del(instruction, "frames");
		json_object_del(instruction, "bytes");
	}
	table_for_each(code, &report->profile->codes) {
		uint32_t at = annotation_find(annotation, code);

		if (at != NO_INSTRUCTION)
			add_place(page, report, code,
				  count_json(json_array_size(page->annotations)), at);
	}
	json_array_append_new(page->annotations, object);
	page->instructions += annotation->instructions.count;
}

json_t *annotated_code_json(const struct report *report)
{
	struct page_code page = page_code_create("`annotate` was not asked for it");
	cleanup(json_decrefp) json_t *root = page.root;

	return annotate_visit(report, add_annotation, &page) < 0 ? NULL : take(root);
}

struct tried_function {
	uint32_t function;
	/* End of key. */
	uint32_t obstacle; /* one more than its index; 0 if it was annotated */
};

struct chooser {
	const struct report *report;
	struct page_code *page;
	struct annotation_index index;
	TABLE(struct tried_function) tried;
	bool *asked; /* by code */
};

/* Gives as in struct tried_function. */
static uint32_t try_function(struct chooser *chooser, uint32_t function)
{
	cleanup(annotation_deinit) struct annotation annotation;
	autofree char *why = NULL;

	if (!annotate_function(&annotation, &chooser->index, function, chooser->report->options,
			       &why)) {
		add_annotation(&annotation, chooser->report, chooser->page);
		return 0;
	}

	cleanup(json_decrefp) json_t *text = sentence_json(take(why));
	json_t *known;
	size_t index;

	json_array_foreach(chooser->page->obstacles, index,
			   known) if (json_equal(known, text)) return index +
		1;
	json_array_append(chooser->page->obstacles, text);
	return index + 1;
}

static void want_code(struct chooser *chooser, uint32_t code, const struct room *room)
{
	struct page_code *page = chooser->page;

	if (!code || take_or(chooser->asked[code], true))
		return;

	struct tried_function key = { .function =
					      annotation_index_function(&chooser->index, code) };
	uint32_t id = table_find(&chooser->tried.table, &key);

	if (!id) {
		if (json_array_size(page->annotations) >= room->functions ||
		    page->instructions >= room->instructions)
			return;
		key.obstacle = try_function(chooser, key.function);
		id = table_intern(&chooser->tried.table, &key);
	}
	if (chooser->tried.rows[id].obstacle)
		add_place(page, chooser->report, code, json_null(),
			  chooser->tried.rows[id].obstacle - 1);
}

static int heaviest_first(const void *left, const void *right)
{
	const struct wanted_code *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: COMPARE(a->code, b->code);
}

/*
 * Every finding gets its accesses before any gets its callers, and its nearest callers before any
 * gets further ones: the first few say whose lock it is.
 */
static void want_findings(struct chooser *chooser, const struct listing *listing)
{
	const struct stack *stacks = chooser->report->profile->stacks.rows;
	autofree VEC(uint32_t) next = {};

	for (size_t rank = 0; rank < listed_count(listing); rank++) {
		vec_for_each(placed, &listing->summary.items[rank].finding->accesses) {
			want_code(chooser, placed->row->code, &room_for_accesses);
			vec_push(&next, placed->row->stack);
		}
	}
	for (int depth = 0; depth < 3; depth++) {
		vec_for_each(stack, &next) {
			want_code(chooser, stacks[*stack].code,
				  depth ? &room_for_others : &room_for_accesses);
			*stack = stacks[*stack].caller;
		}
	}
}

static void choose_functions(struct chooser *chooser, const struct listing *listing,
			     wanted_codes *others)
{
	const struct annotation_index *index = &chooser->index;
	size_t hottest = MIN(index->functions.count, HOTTEST_FUNCTIONS);

	if (listing)
		want_findings(chooser, listing);
	/* The hottest of a cacheline profile are those of its findings, or of no interest. */
	for (size_t rank = 0; chooser->report->profile->hits.count && rank < hottest; rank++)
		want_code(chooser, index->functions.rows[index->ranking[rank]].code,
			  &room_for_accesses);
	vec_sort(others, heaviest_first);
	vec_for_each(other, others)
		want_code(chooser, other->code, &room_for_others);
}

json_t *page_code_json(const struct report *report, const struct listing *listing,
		       wanted_codes *others)
{
	if (report->options->hide_addresses)
		return page_code_create(
			       "machine code holds addresses, which only --expose-addresses serves")
			.root;

	struct page_code page = page_code_create(
		"it was left out to keep the page small; `bpfc2c annotate FUNCTION` shows it");
	autofree bool *asked = xcalloc(report->profile->codes.count + 1UL, sizeof(*asked));
	struct chooser chooser = { report, &page, .asked = asked };

	table_init(&chooser.tried.table, sizeof(struct tried_function), sizeof(uint32_t));
	if (!annotate_index(&chooser.index, report))
		choose_functions(&chooser, listing, others);
	annotation_index_deinit(&chooser.index);
	table_deinit(&chooser.tried.table);
	return page.root;
}
