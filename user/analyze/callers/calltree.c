#include "analyze/callers/calltree.h"

void calltree_init(struct calltree *tree, const struct profile *profile,
		   const struct chain_options *options)
{
	*tree = (struct calltree){ .profile = profile, .options = *options };
	table_init(&tree->nodes.table, sizeof(struct call_node), offsetof(struct call_node, link));
}

void calltree_deinit(struct calltree *tree)
{
	table_deinit(&tree->nodes.table);
}

static uint32_t child_for(struct calltree *tree, uint32_t parent, uint32_t depth,
			  const struct link *link)
{
	struct call_node node = {
		.parent = parent,
		.kind = link->kind,
		.length = link->length,
		.link = *link,
		.depth = depth,
	};

	if (link->kind == LINK_FRAME) {
		node.spot = link_spot(tree->profile, link);
		if (tree->options.by_function)
			node.spot = spot_function(node.spot);
	} else {
		node.from = link->code;
		node.to = link->target;
	}
	return table_intern(&tree->nodes.table, &node);
}

uint32_t calltree_add(struct calltree *tree, const struct chain *chain, size_t first,
		      uint64_t samples, uint64_t weight)
{
	uint32_t id = 0;

	tree->samples += samples;
	tree->weight += weight;
	for (size_t depth = 0; first + depth < chain->count; depth++) {
		size_t at = tree->options.caller_order ? chain->count - 1 - depth : first + depth;

		id = child_for(tree, id, depth, &chain->items[at]);

		struct call_node *node = &tree->nodes.rows[id];

		if (tree->options.by_function && weight > node->heaviest) {
			node->heaviest = weight;
			node->link = chain->items[at];
		}
		node->samples += samples;
		node->weight += weight;
		node->iterations += samples * chain->items[at].iterations;
	}
	return id;
}

static int lightest_first(const void *left, const void *right, void *rows)
{
	const struct call_node *nodes = rows;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return COMPARE(nodes[a].weight, nodes[b].weight) ?: COMPARE(b, a);
}

void calltree_sort(struct calltree *tree)
{
	struct call_node *nodes = tree->nodes.rows;
	autofree uint32_t *order = table_ranking(&tree->nodes.table, lightest_first, nodes);

	tree->first_root = 0;
	table_for_each(id, &tree->nodes)
		nodes[id].first_child = 0;
	for (uint32_t i = 0; i < tree->nodes.count; i++) {
		struct call_node *node = &nodes[order[i]];
		uint32_t *head =
			node->parent ? &nodes[node->parent].first_child : &tree->first_root;

		node->next_sibling = *head;
		*head = order[i];
	}
}

uint32_t calltree_next(const struct calltree *tree, uint32_t id, bool descend)
{
	const struct call_node *nodes = tree->nodes.rows;

	if (descend && nodes[id].first_child)
		return nodes[id].first_child;
	while (id && !nodes[id].next_sibling)
		id = nodes[id].parent;
	return nodes[id].next_sibling;
}
