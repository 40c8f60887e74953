#include "report/formats/traces.h"

#include "analyze/branches/branch_filter.h"
#include "analyze/callers/history.h"
#include "analyze/hotspots/hotspots.h"

struct trace_walk {
	const struct profile *profile;
	const struct report_options *options;
	const struct findings *findings;
	struct chain_options chains;
	struct chain chain;
	trace_visitor *visit;
	void *context;
};

static uint32_t wanted_stack(const struct trace_walk *walk, uint32_t stack)
{
	return walk->options->no_callers ? 0 : stack;
}

static void emit(struct trace_walk *walk, struct trace trace)
{
	trace.chain = &walk->chain;
	trace.weight = trace.weight ?: trace.samples;
	walk->visit(&trace, walk->context);
}

static int trace_hits(struct trace_walk *walk)
{
	const struct profile *profile = walk->profile;
	uint32_t event;

	if (hotspots_event(profile, walk->options->event, &event))
		return -1;
	table_for_each(id, &profile->hits) {
		const struct hit *hit = &profile->hits.rows[id];

		if (hit->event != event)
			continue;
		chain_of_stack(&walk->chain, profile, hit->code, wanted_stack(walk, hit->stack),
			       &walk->chains);
		emit(walk, (struct trace){ .task = hit->task,
					   .samples = hit->samples,
					   .weight = hit->period });
	}
	return 0;
}

static int trace_branches(struct trace_walk *walk)
{
	const struct profile *profile = walk->profile;
	uint64_t filter = walk->options->branch_filter;

	if (branch_filter_check(filter, profile, false))
		return -1;
	table_for_each(id, &profile->branches) {
		const struct branch *branch = &profile->branches.rows[id];

		if (!branch_filter_keeps(filter, profile, branch))
			continue;
		chain_of_stack(&walk->chain, profile, branch->to, 0, &walk->chains);
		chain_add_code(&walk->chain, profile, branch->from, &walk->chains);
		emit(walk, (struct trace){ .task = branch->task,
					   .samples = branch->count,
					   .branch = branch });
	}
	return 0;
}

static int trace_paths(struct trace_walk *walk)
{
	const struct profile *profile = walk->profile;
	cleanup(chain_deinit) struct chain history = {};
	bool code_only = memory_paths_are_extra(profile);

	if (branch_filter_check(walk->options->branch_filter, profile, true))
		return -1;
	table_for_each(id, &profile->paths) {
		struct path path = profile->paths.rows[id];

		if (code_only && path.line)
			continue;
		path.stack = wanted_stack(walk, path.stack);
		chain_of_path(&history, profile, &path, &walk->chains);
		walk->chain.count = 0;
		vec_for_each(link, &history) {
			if (link->kind == LINK_FRAME)
				vec_push(&walk->chain, *link);
			else if (link->kind == LINK_BRANCH)
				chain_add_code(&walk->chain, profile, link->code, &walk->chains);
		}
		emit(walk, (struct trace){ .task = path.task, .samples = path.samples });
	}
	return 0;
}

static void trace_access(const struct finding *finding, const struct access *access, void *context)
{
	struct trace_walk *walk = context;
	const struct profile *profile = walk->profile;

	chain_of_stack(&walk->chain, profile, access->code, wanted_stack(walk, access->stack),
		       &walk->chains);
	emit(walk, (struct trace){ .task = access->task,
				   .samples = access_due_samples(access),
				   .access = access,
				   .finding = finding,
				   .data = profile->fields.rows[access->field].name
						   ?: profile->lines.rows[access->line].data });
}

static int trace_accesses(struct trace_walk *walk)
{
	findings_visit(walk->findings, walk->options->top ?: SIZE_MAX, trace_access, walk);
	return 0;
}

static int (*const walks[])(struct trace_walk *walk) = {
	[TRACE_ACCESSES] = trace_accesses,
	[TRACE_HITS] = trace_hits,
	[TRACE_BRANCHES] = trace_branches,
	[TRACE_PATHS] = trace_paths,
};

enum trace_source traces_source(const struct report *report)
{
	enum view view = report->options->view;

	if (view == VIEW_BRANCHES)
		return report->options->branch_history ? TRACE_PATHS : TRACE_BRANCHES;
	return view != VIEW_PROFILE && report->findings ? TRACE_ACCESSES : TRACE_HITS;
}

int traces_visit(const struct report *report, bool no_inline, trace_visitor *visit, void *context)
{
	struct trace_walk walk = {
		.profile = report->profile,
		.options = report->options,
		.findings = report->findings,
		.chains = { .max_stack = report->options->max_stack, .no_inline = no_inline },
		.visit = visit,
		.context = context,
	};
	int status = walks[traces_source(report)](&walk);

	chain_deinit(&walk.chain);
	return status;
}

static void add_to_tree(const struct trace *trace, void *tree)
{
	if (trace->weight)
		calltree_add(tree, trace->chain, 0, trace->samples, trace->weight);
}

int traces_tree(struct calltree *tree, const struct report *report)
{
	calltree_init(tree, report->profile,
		      &(struct chain_options){ .caller_order = true, .by_function = true });
	if (traces_visit(report, report->options->no_inline, add_to_tree, tree))
		return -1;
	calltree_sort(tree);
	return 0;
}
