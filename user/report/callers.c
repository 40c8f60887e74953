#include "report/callers.h"

#include <math.h>

#include "base/percent.h"
#include "base/text.h"
#include "report/text_format.h"

#define FORK_INDENT 2
#define DEEPEST_FORK 12 /* later forks are set in no further, to leave room for names */
#define PERCENT_WIDTH 8
/* A longer tree loses its lightest forks, but none with this share of the tree itself. */
#define COMFORTABLE_LINES 40
#define ALWAYS_SHOWN 0.1

struct chain_options chain_options_of(const struct report_options *options)
{
	return (struct chain_options){
		.max_stack = options->max_stack,
		.no_inline = options->no_inline,
		.caller_order = options->order == ORDER_CALLER,
	};
}

char *link_function(const struct report *report, const struct link *link)
{
	struct spot spot = link_spot(report->profile, link);

	if (spot.function)
		return xstrdup(profile_text(report->profile, spot.function));
	return spot.inlined ? xstrdup("?") : code_label(report, link->code);
}

struct code_place link_place(const struct report *report, const struct link *link)
{
	struct code_place place = {
		.source = frame_source(report, link->frame),
		.inlined = report->profile->frames.rows[link->frame].outer,
	};
	bool by_offset =
		!place.inlined && !*place.source && report->profile->codes.rows[link->code].symbol;

	place.function = by_offset ? code_label(report, link->code) : link_function(report, link);
	return place;
}

static char *frame_text(const struct report *report, const struct link *link, size_t columns)
{
	cleanup(place_deinit) struct code_place place = link_place(report, link);

	return place_text(&place, report->options->full_symbols ? SIZE_MAX : columns);
}

static char *branch_end_text(const struct report *report, uint32_t code, size_t columns)
{
	struct link end = { .code = code, .frame = code_own_frame(report, code) };

	return frame_text(report, &end, columns);
}

static double mean_iterations(const struct call_node *node)
{
	return node->samples ? (double)node->iterations / node->samples : node->link.iterations;
}

static char *node_text(const struct report *report, const struct call_node *node, size_t columns)
{
	if (node->kind == LINK_FRAME)
		return frame_text(report, &node->link, columns);
	if (node->kind == LINK_LOOP) {
		double iterations = round(mean_iterations(node) * 10) / 10;

		if (node->length == 1)
			return xasprintf("loop, %g iterations of the next branch:", iterations);
		return xasprintf("loop, %g iterations of the next %u branches:", iterations,
				 node->length);
	}

	autofree char *from = branch_end_text(report, node->from, columns / 2 - 2);
	autofree char *to = branch_end_text(report, node->to, columns / 2 - 2);

	return xasprintf("%s -> %s", from, to);
}

/* Whether the node carries less than its parent, and so starts a line of descent of its own. */
static bool is_fork(const struct calltree *tree, const struct call_node *node)
{
	return !node->parent || node->weight != tree->nodes.rows[node->parent].weight;
}

static size_t count_nodes(const struct calltree *tree, double least)
{
	size_t count = 0;

	table_for_each(id, &tree->nodes)
		count += tree->nodes.rows[id].weight >= least;
	return count;
}

static double least_shown(const struct calltree *tree, double least)
{
	double highest = tree->weight * ALWAYS_SHOWN;

	while (least < highest && count_nodes(tree, least) > COMFORTABLE_LINES)
		least = MIN(MAX(least * 2, 1), highest);
	return least;
}

void calltree_text(FILE *out, const struct report *report, const struct calltree *tree,
		   uint64_t whole, double min_share, unsigned int indent)
{
	autofree uint8_t *forks = xcalloc(tree->nodes.count + 1, sizeof(*forks));
	double least = least_shown(tree, whole * min_share);
	bool shown;

	for (uint32_t id = tree->first_root; id; id = calltree_next(tree, id, shown)) {
		const struct call_node *node = &tree->nodes.rows[id];
		double percent = percent_of(node->weight, whole);

		shown = node->weight >= least;
		if (!shown)
			continue;
		forks[id] = MIN(forks[node->parent] + is_fork(tree, node), DEEPEST_FORK);

		int margin = indent + (forks[id] - 1) * FORK_INDENT;
		size_t columns = MAX(REPORT_WIDTH - margin - PERCENT_WIDTH, REPORT_WIDTH / 3);
		autofree char *share = is_fork(tree, node) ? xasprintf("%.1f%%", percent) : NULL;
		autofree char *text = node_text(report, node, columns);

		fprintf(out, "%*s  ", margin + PERCENT_WIDTH - 2, share ?: "");
		print_styled(out, report->options,
			     node->kind == LINK_LOOP ? STYLE_CYAN : STYLE_PLAIN, text);
		fputc('\n', out);
	}
}

void print_stack_losses(FILE *out, const struct report *report)
{
	const struct profile_info *info = &report->profile->info;

	if (!(info->contents & CONTENT_CALLERS))
		return;
	if (info->cut_stacks)
		fprintf(out, "The callers of %s sample%s could not be followed to the end.\n",
			commas(info->cut_stacks), plural(info->cut_stacks));
	if (info->unplaced)
		fprintf(out, "A map was full for %s stack%s; raise --map-entries.\n",
			commas(info->unplaced), plural(info->unplaced));
}

static void frame_json_add(json_t *object, const struct report *report, const struct link *link)
{
	const struct profile *profile = report->profile;
	struct spot spot = link_spot(profile, link);
	autofree char *location = code_label(report, link->code);

	if (report->options->no_source)
		spot.file = spot.line = 0;
	source_json_add(object, report, spot.function, spot.file, spot.line);
	json_put(object, "inlined", json_boolean(spot.inlined));
	json_put(object, "dso", string_json(report, profile->dsos.rows[spot.dso].name));
	json_put(object, "ip", address_json(report, profile->codes.rows[link->code].ip));
	json_put(object, "location", json_string(location));
}

json_t *link_json(const struct report *report, const struct link *link, double iterations)
{
	json_t *object = json_object();

	if (link->kind == LINK_FRAME) {
		json_put(object, "kind", json_string("frame"));
		frame_json_add(object, report, link);
	} else if (link->kind == LINK_BRANCH) {
		json_put(object, "kind", json_string("branch"));
		json_put(object, "from", code_json(report, link->code, 0));
		json_put(object, "to", code_json(report, link->target, 0));
	} else {
		json_put(object, "kind", json_string("loop"));
		json_put(object, "branches", json_integer(link->length));
		json_put(object, "iterations", decimal_json(iterations));
	}
	return object;
}

json_t *calltree_json(const struct report *report, const struct calltree *tree, uint64_t least)
{
	json_t *list = json_array();

	for (uint32_t id = tree->first_root; id;) {
		const struct call_node *node = &tree->nodes.rows[id];
		json_t *object = link_json(report, &node->link, mean_iterations(node));

		json_put(object, "depth", json_integer(node->depth));
		json_put(object, "samples", count_json(node->samples));
		json_array_append_new(list, object);
		id = calltree_next(tree, id, node->weight >= least);
	}
	return list;
}
