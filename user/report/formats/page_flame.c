/* The flame graph of the HTML page. */
#include "report/formats/page_data.h"

#include "report/formats/traces.h"

/* Frames narrower than this part of the whole could not be reached even by zooming in twice. */
#define NARROWEST_FRAME 0.00005

static const char *flame_subject(const struct report *report)
{
	if (report->options->view == VIEW_BRANCHES)
		return report->options->branch_history ? "paths" : "branches";
	return report->profile->hits.count ? "code" : "accesses";
}

json_t *flame_json(const struct report *report, wanted_codes *codes)
{
	struct report_options options = *report->options;
	struct report source = { report->profile, &options, report->machine, report->findings };
	cleanup(calltree_deinit) struct calltree tree;

	if (options.view == VIEW_CACHELINES && report->profile->hits.count) {
		options.view = VIEW_PROFILE;
		options.event = NULL;
	}
	if (traces_tree(&tree, &source))
		return NULL;

	json_t *nodes = json_array();

	for (uint32_t id = tree.first_root; id;) {
		const struct call_node *node = &tree.nodes.rows[id];
		bool wide = node->weight >= NARROWEST_FRAME * tree.weight;
		autofree char *name = wide ? link_function(report, &node->link) : NULL;

		if (wide) {
			json_array_append_new(nodes, json_pack("[isbooo]", node->depth, name,
							       node->spot.inlined,
							       count_json(node->samples),
							       decimal_json(node->weight),
							       count_json(node->link.code)));
			vec_push(codes, (struct wanted_code){ node->link.code, node->weight });
		}
		id = calltree_next(&tree, id, wide);
	}
	return json_pack("{sssososo}", "of", flame_subject(report), "samples",
			 count_json(tree.samples), "weight", decimal_json(tree.weight), "nodes",
			 nodes);
}
