#include "report/cachelines/listing.h"

#include <math.h>
#include <string.h>

#include "analyze/findings/identity.h"
#include "analyze/findings/metric.h"
#include "base/diag.h"

/* Rows that differ in these are never one access. */
#define ALWAYS_APART "offset,size,kind"

static int parse_coalesce(struct keys *keys, const char *typed)
{
	struct words all = dimension_names();
	const char *names[MAX_KEYS] = {};
	struct keys more;

	for (size_t i = 0; i < all.count; i++)
		if (dimension_at(i)->property && dimension_at(i)->flags & OF_ACCESSES)
			names[i] = words_at(all, i);
	if (keys_parse(keys, NULL, ALWAYS_APART, all, "-c") ||
	    keys_parse(&more, typed, "code", WORDS(names), "-c"))
		return -1;
	keys_add_all(keys, &more);
	return 0;
}

static int parse_keys(struct listing *listing, const struct report_options *options)
{
	if (keys_parse(&listing->sort, options->sort, "", dimension_names(), "-s") ||
	    keys_parse(&listing->fields, options->fields, "", dimension_names(), "--fields"))
		return -1;
	return parse_coalesce(&listing->coalesce, options->coalesce);
}

int cachelines_check(const struct report_options *options)
{
	return parse_keys(&(struct listing){}, options);
}

/* Adds those of `keys` that the table at `level` can show. */
static void add_columns(struct keys *columns, const struct listing *listing,
			const struct keys *keys, unsigned int level)
{
	for (size_t i = 0; i < keys->count; i++) {
		const struct dimension *dimension = dimension_at(keys->index[i]);

		if (dimension->flags & level &&
		    dimension_is_measured(dimension, listing->report->profile))
			keys_add(columns, keys->index[i]);
	}
}

static void add_named(struct keys *columns, const struct listing *listing, const char *names)
{
	struct keys keys;

	keys_parse(&keys, NULL, names, dimension_names(), "");
	add_columns(columns, listing, &keys, OF_BOTH);
}

static const char *metric_columns(uint32_t metric)
{
	if (metric & MEM_ANY_HITM)
		return "lcl_hitm,rmt_hitm";
	if (metric & MEM_ANY_PEER)
		return "lcl_peer,rmt_peer";
	return metric ? "transfers" : "";
}

/* The columns before the names, which come last because they are the widest. */
static void add_usual_figures(struct keys *columns, const struct listing *listing,
			      unsigned int level)
{
	bool nodes = listing->report->options->node_info;
	uint32_t counters = hardware_metric(listing->report->profile,
					    listing->report->options->findings.display);

	if (level == OF_LINES) {
		add_named(columns, listing, is_priced(listing) ? "cost" : "");
		add_named(columns, listing, "percent,verdict");
		add_named(columns, listing, metric_columns(counters));
		/* Beside the cost, these would leave no room for names. */
		if (!is_priced(listing))
			add_named(columns, listing,
				  listing->metric ? "samples,threads" : "threads");
		add_named(columns, listing, nodes ? "dcacheline_node" : "");
	} else {
		add_named(columns, listing, "size,kind,percent");
		add_named(columns, listing, counters ? "samples,latency,tid" : "tid");
		add_named(columns, listing, nodes ? "node" : "");
	}
}

static bool is_usual_name(size_t index)
{
	return dimension_at(index)->property == property_field ||
	       dimension_at(index)->property == property_code;
}

static void choose_columns(struct keys *columns, const struct listing *listing, unsigned int level)
{
	const char *typed = listing->report->options->fields ?: "";
	struct keys asked = {}, more = {};

	add_named(columns, listing, level == OF_LINES ? "cl_idx" : "offset");
	add_columns(&asked, listing, &listing->fields, level);
	if (asked.count && typed[strspn(typed, " ")] != '+') {
		add_columns(columns, listing, &asked, level);
		return;
	}

	add_usual_figures(columns, listing, level);
	add_columns(&more, listing, &asked, level);
	add_columns(&more, listing, &listing->sort, level);
	if (level == OF_ACCESSES)
		add_columns(&more, listing, &listing->coalesce, level);
	for (size_t i = 0; i < more.count; i++)
		if (!is_usual_name(more.index[i]))
			keys_add(columns, more.index[i]);
	add_named(columns, listing, level == OF_LINES ? "dcacheline,data" : "data,code");
}

void grid_add_title(struct grid *grid, const struct listing *listing, const struct keys *columns,
		    size_t column)
{
	const struct dimension *dimension = dimension_at(columns->index[column]);
	/* By itself, either of these two is called "Threads". */
	bool both = dimension->property == property_thread &&
		    keys_have(columns, dimension_index("threads"));

	grid_column(grid, both ? "Thread ids" : dimension_title(dimension, listing->metric),
		    dimension_grid_flags(dimension));
}

/* Where a row stands under one key; lower comes first. Worked out once, before sorting. */
struct sort_value {
	double measure;
	uint64_t value;
	char *name;
};

struct sort_entry {
	struct sort_value *values;
	size_t key_count, place;
};

static struct sort_value sort_value_of(const struct dimension *dimension,
				       const struct report_entry *entry)
{
	if (dimension->measure) {
		double measure = dimension_measure(dimension, entry);

		return (struct sort_value){ .measure = isnan(measure) ? INFINITY : -measure };
	}
	if (dimension->flags & IS_NAME || dimension->property == property_verdict) {
		char *name = dimension_text(dimension, entry);

		return (struct sort_value){ .value = !*name, .name = name };
	}

	autofree property_values values = entry_values(entry, dimension->property);

	return (struct sort_value){ .value = values.count ? values.items[0].value
							  : PROPERTY_UNKNOWN };
}

static int by_sort_values(const void *left, const void *right)
{
	const struct sort_entry *first = left, *second = right;

	for (size_t i = 0; i < first->key_count; i++) {
		const struct sort_value *a = &first->values[i], *b = &second->values[i];
		int order = COMPARE(a->measure, b->measure) ?: COMPARE(a->value, b->value);

		if (!order && a->name)
			order = strverscmp(a->name, b->name);
		if (order)
			return order;
	}
	return COMPARE(first->place, second->place);
}

/* Rows that the keys do not tell apart keep their order. */
static void sort_entries(entry_list *list, const struct keys *keys)
{
	if (!keys->count || list->count < 2)
		return;

	autofree struct sort_value *values = xcalloc(list->count, keys->count * sizeof(*values));
	autofree struct sort_entry *entries = xcalloc(list->count, sizeof(*entries));
	autofree struct report_entry *unsorted = take(list->items);

	for (size_t row = 0; row < list->count; row++) {
		entries[row] = (struct sort_entry){ &values[row * keys->count], keys->count, row };
		for (size_t i = 0; i < keys->count; i++)
			entries[row].values[i] =
				sort_value_of(dimension_at(keys->index[i]), &unsorted[row]);
	}
	qsort(entries, list->count, sizeof(*entries), by_sort_values);
	list->items = xcalloc(list->count, sizeof(*list->items));
	list->capacity = list->count;
	for (size_t row = 0; row < list->count; row++)
		list->items[row] = unsorted[entries[row].place];
	for (size_t i = 0; i < list->count * keys->count; i++)
		free(values[i].name);
}

static void warn_of_unmeasured(const struct listing *listing)
{
	struct keys asked = listing->fields;
	struct sentence names = {};

	keys_add_all(&asked, &listing->sort);
	for (size_t i = 0; i < asked.count; i++) {
		const struct dimension *dimension = dimension_at(asked.index[i]);

		if (!dimension_is_measured(dimension, listing->report->profile))
			sentence_add(&names, "%s%s", names.length ? ", " : "", dimension->name);
	}
	if (names.length)
		warning_once("these keys have no values without hardware memory sampling: %s",
			     names.text);
	free(names.text);
}

static int hottest_first(const void *left, const void *right)
{
	const struct finding *a = ((const struct report_entry *)left)->finding;
	const struct finding *b = ((const struct report_entry *)right)->finding;

	return COMPARE(b->percent, a->percent) ?:
	       COMPARE(a->kind, b->kind) ?:
	       COMPARE(b->seen[SEEN_SAMPLES], a->seen[SEEN_SAMPLES]) ?:
	       COMPARE(a->address, b->address) ?: COMPARE(a->ip, b->ip) ?: COMPARE(a, b);
}

static void number_entries(entry_list *list)
{
	vec_for_each(row, list)
		row->rank = row - list->items;
}

/* By the keys of -s, or else by cost; and then by share, which is all that -d asks for. */
static void rank_entries(entry_list *list, const struct listing *listing)
{
	struct keys order = {};

	add_columns(&order, listing, &listing->sort, OF_LINES);
	if (!order.count && listing->report->options->findings.display == DISPLAY_TOTAL)
		add_named(&order, listing, "cost");
	vec_sort(list, hottest_first);
	sort_entries(list, &order);
	number_entries(list);
}

static int negligible_last(const void *left, const void *right)
{
	const struct report_entry *a = left, *b = right;

	return COMPARE(is_negligible(&a->cost), is_negligible(&b->cost))
		       ?: COMPARE(a->rank, b->rank);
}

static void fold_negligible(struct listing *listing)
{
	vec_sort(&listing->summary, negligible_last);
	number_entries(&listing->summary);
	vec_for_each(row, &listing->summary)
		listing->negligible += is_negligible(&row->cost);
}

static void add_finding(struct listing *listing, const struct finding *finding,
			struct cost with_repeats)
{
	struct report_entry entry = {
		.report = listing->report,
		.finding = finding,
		.members = finding->accesses.items,
		.member_count = finding->accesses.count,
		.metric = listing->metric,
		.cost = finding->cost,
		.name = is_group(finding) ? group_name(listing->report->profile, finding) : NULL,
	};

	entry_add_up(&entry);
	vec_push(&listing->rows[finding->kind], entry);
	entry.cost = with_repeats;
	if (!finding->redundant && !finding->repeats)
		vec_push(&listing->summary, entry);
}

int listing_init(struct listing *listing, const struct report *report)
{
	const finding_list *all = &report->findings->all;

	*listing = (struct listing){ .report = report };
	if (parse_keys(listing, report->options))
		return -1;
	warn_of_unmeasured(listing);
	listing->callers = access_callers_create(report);
	listing->metric = ranking_metric(report->profile, report->options->findings.display);
	choose_columns(&listing->line_columns, listing, OF_LINES);
	choose_columns(&listing->access_columns, listing, OF_ACCESSES);

	autofree struct cost *costs = costs_with_repeats(report->findings);

	for (size_t i = 0; i < all->count; i++)
		add_finding(listing, &all->items[i], costs[i]);
	for (int kind = 0; kind < FINDING_KIND_COUNT; kind++)
		rank_entries(&listing->rows[kind], listing);
	rank_entries(&listing->summary, listing);
	if (!report->options->findings.show_all)
		fold_negligible(listing);
	listing->ranks = xcalloc(all->count + 1, sizeof(*listing->ranks));
	for (size_t i = 0; i < all->count; i++)
		listing->ranks[i] = NO_RANK;
	vec_for_each(row, &listing->summary)
		listing->ranks[row->finding - all->items] = row->rank;
	return 0;
}

uint32_t listing_rank(const struct listing *listing, const struct finding *finding)
{
	return listing->ranks[finding - listing->report->findings->all.items];
}

void listing_deinit(struct listing *listing)
{
	vec_for_each(site, &listing->rows[FINDING_SITE])
		free(site->name);
	vec_free(&listing->summary);
	free(take(listing->ranks));
	for (int kind = 0; kind < FINDING_KIND_COUNT; kind++)
		vec_free(&listing->rows[kind]);
	access_callers_destroy(take(listing->callers));
}

struct grouping {
	const struct report_entry *line;
	const struct keys *keys;
	bool any_offset; /* in a group, data without a name is not told apart by its offset */
};

static int by_plain_field(const struct grouping *grouping, const struct placed_access *a,
			  const struct placed_access *b)
{
	const struct profile *profile = grouping->line->report->profile;
	autofree char *first = plain_field_name(profile, a->row);
	autofree char *second = plain_field_name(profile, b->row);

	return strcmp(first, second)
		       ?: *first || grouping->any_offset ? 0
							 : COMPARE(a->offset, b->offset);
}

static int by_group(const void *a, const void *b, void *context)
{
	const struct grouping *grouping = context;
	/* Over many lines, one field has many indexes and may have many offsets. */
	bool folds = is_group(grouping->line->finding);

	for (size_t i = 0; i < grouping->keys->count; i++) {
		property_function *property = dimension_at(grouping->keys->index[i])->property;
		uint64_t first = property(grouping->line, a), second = property(grouping->line, b);

		if (first != second &&
		    !(folds && (property == property_offset || property == property_field)))
			return COMPARE(first, second);
	}
	return folds ? by_plain_field(grouping, a, b) : 0;
}

/* By offset if `by_offset`, then hottest first, unless -s names a property of accesses. */
static struct keys access_order(const struct listing *listing, bool by_offset)
{
	struct keys asked = {}, order = {};
	bool by_property = false;

	add_columns(&asked, listing, &listing->sort, OF_ACCESSES);
	for (size_t i = 0; i < asked.count; i++)
		by_property |= dimension_at(asked.index[i])->property != NULL;
	if (by_offset && !by_property)
		keys_add(&order, dimension_index("offset"));
	add_columns(&order, listing, &asked, OF_ACCESSES);
	add_named(&order, listing, by_offset ? "offset,percent,samples" : "percent,samples");
	return order;
}

static struct access_list coalesce(const struct listing *listing, const struct report_entry *line,
				   bool any_offset)
{
	struct access_list list = { .members = xcalloc(line->member_count, sizeof(*list.members)) };
	struct grouping grouping = { line, &listing->coalesce, any_offset };
	struct keys order = access_order(listing, !any_offset);
	struct report_entry *row = NULL;

	for (size_t i = 0; i < line->member_count; i++)
		list.members[i] = line->members[i];
	qsort_r(list.members, line->member_count, sizeof(*list.members), by_group, &grouping);
	for (size_t i = 0; i < line->member_count; i++) {
		if (!row || by_group(row->members, &list.members[i], &grouping))
			row = vec_push(&list.rows,
				       (struct report_entry){ .report = line->report,
							      .finding = line->finding,
							      .parent = line,
							      .members = &list.members[i],
							      .metric = line->metric,
							      .rank = line->rank });
		row->member_count++;
	}
	vec_for_each(access, &list.rows)
		entry_add_up(access);
	sort_entries(&list.rows, &order);
	return list;
}

struct access_list listing_accesses(const struct listing *listing, const struct report_entry *line)
{
	return coalesce(listing, line, false);
}

struct access_list listing_fewer_accesses(const struct listing *listing,
					  const struct report_entry *line)
{
	struct access_list list = coalesce(listing, line, false);

	if (list.rows.count <= MOST_ACCESSES || !is_group(line->finding) ||
	    listing->report->options->findings.show_all)
		return list;
	access_list_free(&list);
	return coalesce(listing, line, true);
}

void access_list_free(struct access_list *list)
{
	vec_free(&list->rows);
	free(take(list->members));
}
