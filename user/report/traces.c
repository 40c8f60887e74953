#include "report/traces.h"

#include "analyze/branch_filter.h"
#include "analyze/history.h"
#include "analyze/hotspots.h"

struct tracer {
	const struct profile *profile;
	const struct report_options *options;
	const struct findings *findings;
	struct chain_options chains;
	struct chain chain;
	trace_visitor *visit;
	void *context;
};

static uint32_t wanted_stack(const struct tracer *tracer, uint32_t stack)
{
	return tracer->options->no_callers ? 0 : stack;
}

static void emit(struct tracer *tracer, struct trace trace)
{
	trace.chain = &tracer->chain;
	trace.weight = trace.weight ?: trace.samples;
	tracer->visit(&trace, tracer->context);
}

static int trace_hits(struct tracer *tracer)
{
	const struct profile *profile = tracer->profile;
	uint32_t event;

	if (hotspots_event(profile, tracer->options->event, &event))
		return -1;
	table_for_each(id, &profile->hits) {
		const struct hit *hit = &profile->hits.rows[id];

		if (hit->event != event)
			continue;
		chain_of_stack(&tracer->chain, profile, hit->code, wanted_stack(tracer, hit->stack),
			       &tracer->chains);
		emit(tracer, (struct trace){ .task = hit->task,
					     .samples = hit->samples,
					     .weight = hit->period });
	}
	return 0;
}

static int trace_branches(struct tracer *tracer)
{
	const struct profile *profile = tracer->profile;
	uint64_t filter = tracer->options->branch_filter;

	if (branch_filter_check(filter, profile, false))
		return -1;
	table_for_each(id, &profile->branches) {
		const struct branch *branch = &profile->branches.rows[id];

		if (!branch_filter_keeps(filter, profile, branch))
			continue;
		chain_of_stack(&tracer->chain, profile, branch->to, 0, &tracer->chains);
		chain_add_code(&tracer->chain, profile, branch->from, &tracer->chains);
		emit(tracer, (struct trace){ .task = branch->task,
					     .samples = branch->count,
					     .branch = branch });
	}
	return 0;
}

static int trace_paths(struct tracer *tracer)
{
	const struct profile *profile = tracer->profile;
	cleanup(chain_deinit) struct chain history = {};
	bool code_only = memory_paths_are_extra(profile);

	if (branch_filter_check(tracer->options->branch_filter, profile, true))
		return -1;
	table_for_each(id, &profile->paths) {
		struct path path = profile->paths.rows[id];

		if (code_only && path.line)
			continue;
		path.stack = wanted_stack(tracer, path.stack);
		chain_of_path(&history, profile, &path, &tracer->chains);
		tracer->chain.count = 0;
		vec_for_each(link, &history) {
			if (link->kind == LINK_FRAME)
				vec_push(&tracer->chain, *link);
			else if (link->kind == LINK_BRANCH)
				chain_add_code(&tracer->chain, profile, link->code,
					       &tracer->chains);
		}
		emit(tracer, (struct trace){ .task = path.task, .samples = path.samples });
	}
	return 0;
}

static void trace_access(const struct finding *finding, const struct access *access, void *context)
{
	struct tracer *tracer = context;
	const struct profile *profile = tracer->profile;

	chain_of_stack(&tracer->chain, profile, access->code, wanted_stack(tracer, access->stack),
		       &tracer->chains);
	emit(tracer, (struct trace){ .task = access->task,
				     .samples = access->seen[SEEN_SAMPLES],
				     .access = access,
				     .verdict = finding->verdict,
				     .data = profile->fields.rows[access->field].name
						     ?: profile->lines.rows[access->line].data });
}

static int trace_accesses(struct tracer *tracer)
{
	findings_visit(tracer->findings, tracer->options->top ?: SIZE_MAX, trace_access, tracer);
	return 0;
}

static int (*const tracers[])(struct tracer *tracer) = {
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
	struct tracer tracer = {
		.profile = report->profile,
		.options = report->options,
		.findings = report->findings,
		.chains = { .max_stack = report->options->max_stack, .no_inline = no_inline },
		.visit = visit,
		.context = context,
	};
	int status = tracers[traces_source(report)](&tracer);

	chain_deinit(&tracer.chain);
	return status;
}

static void add_to_tree(const struct trace *trace, void *tree)
{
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
