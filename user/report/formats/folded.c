/* --format folded: a line for each stack, outermost frame first, as flame graph tools read it. */
#include <inttypes.h>
#include <string.h>

#include "base/capture.h"
#include "report/formats/traces.h"

struct folded_stack {
	uint32_t node;
	string_id comm, data;
	uint32_t verdict; /* VERDICT_COUNT if it is not an access */
	/* End of key. */
	uint64_t samples;
	char *text;
};

struct folder {
	struct calltree tree;
	TABLE(struct folded_stack) stacks;
};

static void fold(const struct trace *trace, void *context)
{
	struct folder *folder = context;
	uint32_t node = calltree_add(&folder->tree, trace->chain, 0, trace->samples, trace->weight);

	table_get(&folder->stacks, .node = node,
		  .comm = folder->tree.profile->tasks.rows[trace->task].comm, .data = trace->data,
		  .verdict = trace->access ? trace->finding->verdict : VERDICT_COUNT)
		->samples += trace->samples;
}

/* The format has no escape for its separator, which Rust's array types hold. */
static void put_name(FILE *out, const char *name)
{
	for (; *name; name++)
		fputc(*name == ';' ? ':' : *name, out);
}

static void put_stack(FILE *out, const struct report *report, const struct calltree *tree,
		      const struct folded_stack *stack)
{
	autofree VEC(uint32_t) nodes = {};

	for (uint32_t id = stack->node; id; id = tree->nodes.rows[id].parent)
		vec_push(&nodes, id);
	put_name(out, stack->comm ? profile_text(report->profile, stack->comm) : "[unknown]");
	while (nodes.count) {
		const struct call_node *node = &tree->nodes.rows[nodes.items[--nodes.count]];
		autofree char *name = link_function(report, &node->link);

		fputc(';', out);
		put_name(out, name);
	}
	if (stack->verdict == VERDICT_COUNT)
		return;
	fputc(';', out);
	put_name(out, profile_text(report->profile, stack->data));
	fprintf(out, "%s[%s]", stack->data ? " " : "", verdict_name(stack->verdict));
}

static int by_text(const void *a, const void *b)
{
	return strcmp(((const struct folded_stack *)a)->text,
		      ((const struct folded_stack *)b)->text);
}

/* Sorts the rows, which ends their use as a table. Stacks that read alike become one line. */
static void print_stacks(FILE *out, const struct report *report, struct folder *folder)
{
	struct folded_stack *stacks = folder->stacks.rows + 1;
	size_t count = folder->stacks.count;

	for (size_t i = 0; i < count; i++) {
		struct capture capture;

		put_stack(capture_start(&capture), report, &folder->tree, &stacks[i]);
		stacks[i].text = capture_finish(&capture);
	}
	qsort(stacks, count, sizeof(*stacks), by_text);
	for (size_t i = 0; i < count; i++) {
		if (i + 1 < count && !by_text(&stacks[i], &stacks[i + 1]))
			stacks[i + 1].samples += stacks[i].samples;
		else
			fprintf(out, "%s %" PRIu64 "\n", stacks[i].text, stacks[i].samples);
	}
}

int render_folded(FILE *out, const struct report *report)
{
	struct folder folder;

	calltree_init(&folder.tree, report->profile,
		      &(struct chain_options){ .caller_order = true, .by_function = true });
	table_init(&folder.stacks.table, sizeof(struct folded_stack),
		   offsetof(struct folded_stack, samples));

	int status = traces_visit(report, report->options->no_inline, fold, &folder);

	if (!status)
		print_stacks(out, report, &folder);
	table_for_each(id, &folder.stacks)
		free(folder.stacks.rows[id].text);
	table_deinit(&folder.stacks.table);
	calltree_deinit(&folder.tree);
	return status;
}
