/* `bpfc2c branches --branch-history`. */
#include "analyze/callers/history.h"
#include "base/percent.h"
#include "report/branches/branch_view.h"

#define SCREENFUL 10
#define TREE_INDENT 8

/* Paths, with what this view does not show left out of their key. */
typedef TABLE(struct path) path_table;

static int most_samples_first(const void *left, const void *right)
{
	const struct path *a = left, *b = right;

	return COMPARE(b->samples, a->samples) ?: COMPARE(a->step, b->step) ?: COMPARE(a->code, b->code);
}

/* Gives the number of samples. The rows are then sorted, so none can be looked up. */
static uint64_t gather_paths(path_table *paths, const struct report *report)
{
	bool code_only = memory_paths_are_extra(report->profile);
	uint64_t total = 0;

	table_init(&paths->table, sizeof(struct path), offsetof(struct path, samples));
	table_for_each(id, &report->profile->paths) {
		const struct path *path = &report->profile->paths.rows[id];

		if (code_only && path->line)
			continue;
		table_get(paths, .code = path->code, .step = path->step,
			  .stack = report->options->no_callers ? 0 : path->stack)
			->samples += path->samples;
		total += path->samples;
	}
	qsort(paths->rows + 1, paths->count, sizeof(struct path), most_samples_first);
	return total;
}

/* The paths to one source line. */
struct destination {
	struct spot spot;
	/* End of key. */
	struct link link;
	uint64_t samples;
	VEC(const struct path *) paths;
};

static int hottest_first(const void *left, const void *right)
{
	const struct destination *a = left, *b = right;

	return COMPARE(b->samples, a->samples) ?: COMPARE(a->link.code, b->link.code);
}

static void print_destination(FILE *out, const struct report *report,
			      const struct destination *destination, uint64_t total)
{
	struct chain_options options = chain_options_of(report->options);
	cleanup(place_deinit) struct code_place place = link_place(report, &destination->link);
	autofree char *title = place_text(
		&place, report->options->full_symbols ? SIZE_MAX : REPORT_WIDTH - 3 * TREE_INDENT);
	cleanup(chain_deinit) struct chain chain = {};
	struct calltree tree;

	calltree_init(&tree, report->profile, &options);
	vec_for_each(path, &destination->paths) {
		chain_of_path(&chain, report->profile, *path, &options);
		calltree_add(&tree, &chain, 1, (*path)->samples, (*path)->samples);
	}
	calltree_sort(&tree);
	fprintf(out, "%6.2f%%  ", percent_of(destination->samples, total));
	print_styled(out, report->options, STYLE_BOLD, title);
	fprintf(out, ", %s sample%s\n", commas(destination->samples), plural(destination->samples));
	calltree_text(out, report, &tree, tree.weight, HISTORY_MIN_SHARE, TREE_INDENT);
	calltree_deinit(&tree);
}

void history_text(FILE *out, const struct report *report)
{
	struct chain_options options = chain_options_of(report->options);
	cleanup(chain_deinit) struct chain chain = {};
	size_t most = report->options->top ?: SCREENFUL;
	TABLE(struct destination) destinations;
	path_table paths;
	uint64_t total = gather_paths(&paths, report);

	table_init(&destinations.table, sizeof(struct destination), sizeof(struct spot));
	table_for_each(id, &paths) {
		chain_of_stack(&chain, report->profile, paths.rows[id].code, 0, &options);

		struct destination *destination =
			table_get(&destinations, .spot = link_spot(report->profile, chain.items),
				  .link = chain.items[0]);

		destination->samples += paths.rows[id].samples;
		vec_push(&destination->paths, &paths.rows[id]);
	}
	qsort(destinations.rows + 1, destinations.count, sizeof(struct destination), hottest_first);

	if (paths.count)
		fprintf(out, "The ways to each hot line, %s. Rare ones are cut off.\n",
			options.caller_order ? "oldest first" : "newest first");
	else
		fputs("No paths were recorded.\n", out);
	table_for_each(id, &destinations) {
		if (id <= most) {
			fputc('\n', out);
			print_destination(out, report, &destinations.rows[id], total);
		}
		vec_free(&destinations.rows[id].paths);
	}
	if (destinations.count > most)
		fprintf(out, "\n%s more line%s; --top N shows more.\n",
			commas(destinations.count - most), plural(destinations.count - most));
	table_deinit(&destinations.table);
	table_deinit(&paths.table);
}

/* Paths repeat a few links very often, so each link's object is made once and shared. */
struct shared_link {
	struct link link;
	/* End of key. */
	json_t *object;
};

typedef TABLE(struct shared_link) link_cache;

static json_t *path_json(const struct report *report, const struct path *path, link_cache *cache)
{
	struct chain_options options = chain_options_of(report->options);
	cleanup(chain_deinit) struct chain chain = {};
	size_t own = chain_of_path(&chain, report->profile, path, &options);
	json_t *object = code_json(report, path->code, 0), *links = json_array();

	for (size_t i = own; i < chain.count; i++) {
		struct link link =
			chain.items[options.caller_order ? chain.count - 1 - (i - own) : i];
		struct shared_link *shared = table_get(cache, .link = link);

		if (!shared->object)
			shared->object = link_json(report, &link, link.iterations);
		json_array_append(links, shared->object);
	}
	json_put(object, "samples", count_json(path->samples));
	json_put(object, "history", links);
	return object;
}

json_t *history_json(const struct report *report)
{
	json_t *list = json_array();
	link_cache cache;
	path_table paths;

	gather_paths(&paths, report);
	table_init(&cache.table, sizeof(struct shared_link), sizeof(struct link));
	for (uint32_t id = 1; id <= MIN(paths.count, report->options->top ?: UINT32_MAX); id++)
		json_array_append_new(list, path_json(report, &paths.rows[id], &cache));
	table_for_each(id, &cache)
		json_decref(cache.rows[id].object);
	table_deinit(&cache.table);
	table_deinit(&paths.table);
	return list;
}
