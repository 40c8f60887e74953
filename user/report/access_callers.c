/* Who called the code that made an access, and which way it came. */
#include "analyze/callers/history.h"
#include "report/callers.h"

struct access_callers {
	struct report report;
	struct chain_options chains;
	bool has_stacks, has_paths;
	struct path_index index;
};

struct access_callers *access_callers_create(const struct report *report)
{
	const struct report_options *options = report->options;
	struct access_callers callers = {
		.report = *report,
		.chains = chain_options_of(options),
		.has_stacks =
			report->profile->info.contents & CONTENT_CALLERS && !options->no_callers,
		.has_paths =
			report->profile->info.contents & CONTENT_PATHS && options->branch_history,
	};

	if (!callers.has_stacks && !callers.has_paths)
		return NULL;
	path_index_init(&callers.index, report->profile);

	struct access_callers *made = xcalloc(1, sizeof(*made));

	*made = callers;
	return made;
}

void access_callers_destroy(struct access_callers *callers)
{
	if (callers)
		path_index_deinit(&callers->index);
	free(callers);
}

static void tree_of_stacks(struct calltree *tree, const struct access_callers *callers,
			   const uint32_t *accesses, size_t count)
{
	const struct profile *profile = callers->report.profile;
	cleanup(chain_deinit) struct chain chain = {};

	calltree_init(tree, profile, &callers->chains);
	for (size_t i = 0; i < count; i++) {
		const struct access *access = &profile->accesses.rows[accesses[i]];
		uint64_t samples = access->seen[SEEN_SAMPLES];
		size_t own = chain_of_stack(&chain, profile, access->code, access->stack,
					    &callers->chains);

		if (samples)
			calltree_add(tree, &chain, own, samples, access_due(access, samples));
	}
	calltree_sort(tree);
}

static void tree_of_paths(struct calltree *tree, const struct access_callers *callers,
			  const uint32_t *accesses, size_t count)
{
	const struct profile *profile = callers->report.profile;
	cleanup(chain_deinit) struct chain chain = {};
	cleanup(table_deinit) struct table seen;

	table_init(&seen, sizeof(uint32_t), sizeof(uint32_t));
	calltree_init(tree, profile, &callers->chains);
	for (size_t i = 0; i < count; i++) {
		size_t found;
		const uint32_t *ids = path_index_find(&callers->index,
						      &profile->accesses.rows[accesses[i]], &found);

		/* Rows that differ only in CPU or cache level have the same paths. */
		if (!found || table_find(&seen, ids))
			continue;
		table_intern(&seen, ids);
		for (size_t j = 0; j < found; j++) {
			const struct path *path = &profile->paths.rows[ids[j]];
			size_t own = chain_of_path(&chain, profile, path, &callers->chains);

			calltree_add(tree, &chain, own, path->samples, path->samples);
		}
	}
	calltree_sort(tree);
}

void access_callers_text(FILE *out, const struct access_callers *callers, const uint32_t *accesses,
			 size_t count, unsigned int indent)
{
	if (!callers)
		return;

	cleanup(calltree_deinit) struct calltree tree = {};

	if (callers->has_paths)
		tree_of_paths(&tree, callers, accesses, count);

	bool history = tree.nodes.count;

	if (!history && callers->has_stacks) {
		calltree_deinit(&tree);
		tree_of_stacks(&tree, callers, accesses, count);
	}
	if (!tree.nodes.count)
		return;
	fprintf(out, "%*s%s\n", indent, "", history ? "Reached through:" : "Called from:");
	calltree_text(out, &callers->report, &tree, tree.weight,
		      history ? HISTORY_MIN_SHARE : CALLTREE_MIN_SHARE, indent);
}

void access_callers_json(json_t *object, const struct access_callers *callers,
			 const uint32_t *accesses, size_t count)
{
	struct calltree tree;

	if (callers && callers->has_stacks) {
		tree_of_stacks(&tree, callers, accesses, count);
		json_put(object, "callers", calltree_json(&callers->report, &tree, 0));
		calltree_deinit(&tree);
	}
	if (callers && callers->has_paths) {
		tree_of_paths(&tree, callers, accesses, count);
		json_put(object, "history", calltree_json(&callers->report, &tree, 0));
		calltree_deinit(&tree);
	}
}
