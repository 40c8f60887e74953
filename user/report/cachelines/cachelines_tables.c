#include "report/cachelines/cachelines_tables.h"

#include <string.h>

#include "base/capture.h"
#include "report/grid.h"
#include "report/shorten.h"

/* Callers are not printed again if this part of an access's samples has those printed last. */
#define SAME_CALLERS 0.95

/* A group shows the callers of this many functions, if they have a tenth of the busiest's samples.
 */
#define MOST_CALLED_FUNCTIONS 3

#define CALLERS_INDENT (DETAIL_INDENT + (int)strlen("Offset  "))

#define NO_COLUMN SIZE_MAX

void grid_add_lines(struct grid *grid, const struct listing *listing, const struct keys *columns,
		    size_t count)
{
	for (size_t i = 0; i < columns->count; i++)
		grid_add_title(grid, listing, columns, i);
	for (size_t row = 0; row < count; row++)
		for (size_t i = 0; i < columns->count; i++)
			dimension_cell(grid, dimension_at(columns->index[i]),
				       &listing->summary.items[row]);
}

void grid_add_sites(struct grid *grid, const struct listing *listing, size_t count)
{
	struct keys columns;

	keys_parse(&columns, NULL, is_priced(listing) ? "cost,percent,verdict" : "percent,verdict",
		   dimension_names(), "");
	for (size_t i = 0; i < columns.count; i++)
		grid_add_title(grid, listing, &columns, i);
	grid_column(grid, "Access", 0);
	grid_column(grid, "Lines", GRID_RIGHT);
	grid_column(grid, "Code", GRID_SHRINK);
	for (size_t rank = 0; rank < count; rank++) {
		const struct report_entry *row = &listing->rows[FINDING_SITE].items[rank];
		const struct finding *site = row->finding;
		cleanup(places_free) place_list places = code_places(listing->report, site->code);

		for (size_t i = 0; i < columns.count; i++)
			dimension_cell(grid, dimension_at(columns.index[i]), row);
		grid_cell(grid, STYLE_PLAIN, "%s", access_kind_words(site->access_kind));
		grid_cell(grid, STYLE_PLAIN, "%s", commas(site->line_count));
		grid_place(grid, STYLE_PLAIN, &places.items[0]);
	}
}

struct access_table {
	const struct listing *listing;
	struct grid grid;
	size_t code_column; /* NO_COLUMN if the code is not shown */
	bool code_beneath;  /* each code has lines of its own, for want of room */
	bool with_callers;  /* beneath each access */
	uint64_t last_code;
	property_values last_chains; /* of the last callers that were printed */
};

static void access_table_deinit(struct access_table *table)
{
	grid_deinit(&table->grid);
	vec_free(&table->last_chains);
}

static bool shows_column(const struct access_table *table, size_t column)
{
	return column != table->code_column || !table->code_beneath;
}

/* The frames of the row's busiest code, or a word that stands for them. */
static place_list places_of(struct access_table *table, const struct report_entry *access)
{
	uint64_t code = busiest_code(access);
	place_list places = {};

	if (take_or(table->last_code, code) == code && code)
		vec_push(&places,
			 (struct code_place){ xstrdup("(same code)"), xstrdup(""), false });
	else
		places = code_places(table->listing->report, code);
	return places;
}

static void add_code_notes(struct access_table *table, const struct report_entry *access,
			   const place_list *places)
{
	size_t column = table->code_beneath ? 2 : table->code_column;
	size_t others = entry_distinct(access, property_code) - 1;
	struct grid *grid = &table->grid;

	column = MIN(column, grid->columns.count - 1);
	vec_for_each(place, places)
		if (table->code_beneath || place != places->items)
			grid_place_note(grid, column, place);
	if (others)
		grid_note(grid, column, STYLE_DIM, "  and %s other instruction%s", commas(others),
			  plural(others));
}

/* Both lists ascend. */
static bool are_among(const property_values *chains, const property_values *others)
{
	uint64_t all = 0, found = 0;
	size_t next = 0;

	vec_for_each(chain, chains) {
		while (next < others->count && others->items[next].value < chain->value)
			next++;
		all += chain->samples;
		if (next < others->count && others->items[next].value == chain->value &&
		    others->items[next].samples)
			found += chain->samples;
	}
	return found && found >= SAME_CALLERS * all;
}

static void add_callers(struct access_table *table, const struct report_entry *access)
{
	const struct report_options *options = access->report->options;
	autofree property_values chains = entry_values(access, property_call_chain);
	autofree uint32_t *ids = entry_access_ids(access);
	struct capture capture;
	FILE *out = capture_start(&capture);
	bool repeated = !options->verbose && !options->branch_history &&
			are_among(&chains, &table->last_chains);

	if (repeated)
		fprintf(out, "%*sCalled from: as above\n", CALLERS_INDENT, "");
	else
		access_callers_text(out, table->listing->callers, ids, access->member_count,
				    CALLERS_INDENT);

	autofree char *text = capture_finish(&capture);

	grid_verbatim(&table->grid, text);
	if (*text && !repeated)
		chains = take_or(table->last_chains, chains);
}

static void add_access(struct access_table *table, const struct report_entry *access)
{
	cleanup(places_free) place_list places = places_of(table, access);
	const struct keys *columns = &table->listing->access_columns;

	for (size_t i = 0; i < columns->count; i++) {
		if (i != table->code_column)
			dimension_cell(&table->grid, dimension_at(columns->index[i]), access);
		else if (shows_column(table, i))
			grid_place(&table->grid, STYLE_PLAIN, &places.items[0]);
	}
	if (table->code_column != NO_COLUMN)
		add_code_notes(table, access, &places);
	if (table->with_callers)
		add_callers(table, access);
}

static void fill_access_table(struct access_table *table, const struct listing *listing,
			      const entry_list *rows, bool code_beneath, bool with_callers)
{
	const struct keys *columns = &listing->access_columns;

	*table = (struct access_table){
		.listing = listing,
		.grid = { .options = listing->report->options, .indent = DETAIL_INDENT },
		.code_column = NO_COLUMN,
		.code_beneath = code_beneath,
		.with_callers = with_callers && listing->callers,
	};
	for (size_t i = 0; i < columns->count; i++) {
		if (dimension_at(columns->index[i])->property == property_code)
			table->code_column = i;
		if (shows_column(table, i))
			grid_add_title(&table->grid, listing, columns, i);
	}
	vec_for_each(access, rows)
		add_access(table, access);
}

struct row_priority {
	struct report_entry *row;
	bool leads; /* it is the first row of its offset and kind */
};

static int by_priority(const void *left, const void *right)
{
	const struct row_priority *a = left, *b = right;

	return COMPARE(b->leads, a->leads) ?:
	       COMPARE(b->row->percent, a->row->percent) ?:
	       COMPARE(b->row->seen[SEEN_SAMPLES], a->row->seen[SEEN_SAMPLES]) ?:
	       COMPARE(a->row, b->row);
}

/*
 * Cuts the rows down to MOST_ACCESSES, in their order, and gives the samples of those removed.
 * A rare write may be the cause of it all, so each offset and kind gets a row before any gets two.
 */
static uint64_t keep_hottest(entry_list *rows)
{
	autofree VEC(struct row_priority) priorities = {};
	line_mask led[2] = {};
	uint64_t removed = 0;
	size_t kept = 0;

	vec_for_each(row, rows) {
		line_mask *seen = &led[!!(row->members->row->kind & ACCESS_STORE)];
		line_mask byte = (line_mask)1 << row->members->offset % (2 * MAX_LINE_SIZE);

		vec_push(&priorities, (struct row_priority){ row, !(*seen & byte) });
		*seen |= byte;
	}
	vec_sort(&priorities, by_priority);
	for (size_t i = MOST_ACCESSES; i < priorities.count; i++) {
		removed += priorities.items[i].row->seen[SEEN_SAMPLES];
		priorities.items[i].row->member_count = 0;
	}
	vec_for_each(row, rows)
		if (row->member_count)
			rows->items[kept++] = *row;
	rows->count = kept;
	return removed;
}

/* Says why the rows of a group do not add up to its share. */
static void print_uncounted(FILE *out, const struct report_entry *line)
{
	uint64_t all = line->finding->due.seen[SEEN_SAMPLES], counted = line->due;

	if (is_group(line->finding) && counted < all - all / 10)
		fprintf(out, "%*s(and %s in the same code, on lines not yet seen to be shared)\n",
			DETAIL_INDENT, "", percentage(line->percent * (all - counted) / all));
}

static void print_callers_by_function(FILE *out, const struct listing *listing,
				      const struct report_entry *group)
{
	autofree property_values functions = entry_values_by_samples(group, property_function_name);

	for (size_t i = 0; i < MIN(functions.count, MOST_CALLED_FUNCTIONS); i++) {
		if (functions.items[i].samples < functions.items[0].samples / 10)
			break;

		autofree placed_list members = {};
		struct report_entry part = entry_part(group, property_function_name,
						      functions.items[i].value, &members);
		autofree uint32_t *ids = entry_access_ids(&part);
		struct capture capture;

		access_callers_text(capture_start(&capture), listing->callers, ids,
				    part.member_count, CALLERS_INDENT);

		autofree char *callers = capture_finish(&capture);
		autofree char *whole = code_function(group->report, busiest_code(&part));
		autofree char *function = shorten_name(
			whole, group->report->options->full_symbols ? SIZE_MAX : REPORT_WIDTH / 2);

		if (*callers)
			fprintf(out, "\n%*sThe accesses in %s (%s):\n%s", DETAIL_INDENT, "",
				function, percentage(part.percent), callers);
	}
}

void print_access_table(FILE *out, const struct listing *listing, const struct report_entry *line)
{
	const struct report_options *options = listing->report->options;
	/* The many accesses of a group mostly have the same callers. */
	bool by_function = is_group(line->finding) && !options->verbose && !options->branch_history;
	cleanup(access_list_free) struct access_list accesses =
		listing_fewer_accesses(listing, line);
	cleanup(access_table_deinit) struct access_table table;
	size_t count = accesses.rows.count;
	uint64_t hidden_samples = options->findings.show_all ? 0 : keep_hottest(&accesses.rows);
	size_t hidden = count - accesses.rows.count;

	fill_access_table(&table, listing, &accesses.rows, false, !by_function);
	if (table.code_column != NO_COLUMN && !grid_fits(&table.grid)) {
		access_table_deinit(&table);
		fill_access_table(&table, listing, &accesses.rows, true, !by_function);
	}
	grid_print(out, &table.grid);
	if (hidden)
		fprintf(out, "%*s(%s more access%s with %s sample%s; --show-all lists them)\n",
			DETAIL_INDENT, "", commas(hidden), hidden == 1 ? "" : "es",
			commas(hidden_samples), plural(hidden_samples));
	print_uncounted(out, line);
	if (by_function)
		print_callers_by_function(out, listing, line);
}
