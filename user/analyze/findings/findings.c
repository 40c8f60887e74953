#include "analyze/findings/findings.h"

#include "analyze/findings/both_sources.h"
#include "analyze/findings/contention.h"
#include "analyze/findings/gather.h"
#include "analyze/findings/groups.h"
#include "analyze/findings/identity.h"
#include "analyze/findings/judge.h"
#include "analyze/findings/metric.h"
#include "analyze/findings/pricing.h"
#include "analyze/findings/sites.h"
#include "analyze/findings/transfers.h"
#include "thresholds.h"

/* As perf c2c does, hardware hides a line with under this share of the displayed counter. */
#define LEAST_PERCENT 0.1

static bool lacks_sizes(const struct finding *finding)
{
	vec_for_each(placed, &finding->accesses)
		if (!placed->size)
			return true;
	return false;
}

/* Says why a verdict is unknown or weak, and what would settle it. */
static void add_doubt(struct finding *line, const struct gathered *gathered)
{
	if (gathered->hardware && !line->contention) {
		line->verdict = VERDICT_UNKNOWN;
		line->doubt =
			"Its HITMs do not show that threads compete for it. A thread raises a few when it moves to another core, and on AMD whenever it finds its own data in the L3 cache.";
	} else if (!line->written) {
		line->verdict = VERDICT_UNKNOWN;
		line->doubt =
			gathered->hardware
				? "No write to this line was sampled. Sample for longer, with a higher -F."
				: "No write to this line was seen, and reads alone do not contend.";
	} else if (line->contention == CONTENTION_NONE) {
		line->verdict = VERDICT_UNKNOWN;
		line->doubt =
			"Too little shows that the threads use it at the same time; they may take turns. A longer run or a busier target gives more evidence.";
	} else if (line->verdict == VERDICT_UNKNOWN) {
		line->doubt = DOUBT_TOO_FEW;
	} else if (line->verdict != VERDICT_TRUE && lacks_sizes(line)) {
		line->doubt =
			"The size of some accesses is unknown, so they may overlap after all. With the binaries (--symfs) their instructions can be decoded.";
	} else if (line->contention == CONTENTION_INFERRED) {
		/*
		 * Threads may visit this line in turn. Untimed probes miss a thread that writes and
		 * then waits, so only timed ones can rule out that the threads fight over its
		 * bytes.
		 */
		if (line->seen[SEEN_WRITES] < LEAST_SIGNS &&
		    (line->verdict != VERDICT_TRUE || line->seen[SEEN_TIMED]))
			line->verdict = VERDICT_UNKNOWN;
		line->doubt =
			"The threads may not be competing for it: a lock may guard it, they may use it one after the other, or a CPU that writes the next line may prefetch it. Time the program with a copy for each thread, 128 bytes apart, to see what it costs.";
	}
}

static uint64_t stores_at(const struct gathered *gathered, struct line_group key, int64_t distance)
{
	uint64_t stores = 0;

	key.position += distance;

	const struct line_group *line =
		&gathered->groups.rows[table_find(&gathered->groups.table, &key)];

	for (uint32_t i = 0; i < line->count; i++) {
		const struct access *access = gathered->accesses[line->first + i].row;

		stores += access->kind & ACCESS_STORE ? access->seen[SEEN_SAMPLES] : 0;
	}
	return stores;
}

/* Whether only the timing of first reads lists it, which a busy neighbour's prefetches explain. */
static bool may_be_prefetched(const struct finding *line, const struct gathered *gathered,
			      const struct line_group *group)
{
	const uint64_t *seen = line->seen;
	uint64_t later = seen[SEEN_WRITES] + seen[SEEN_WATCH_TAKEN] + seen[SEEN_NEARBY_TAKEN];
	int64_t size = gathered->line_size;

	return later < MINOR * MINOR * seen[SEEN_TAKEN] &&
	       stores_at(gathered, *group, -size) + stores_at(gathered, *group, size) >=
		       MINOR * seen[SEEN_SAMPLES];
}

/* False if the line is not to be listed. */
static bool consider_line(struct finding *line, struct findings *findings,
			  const struct gathered *gathered, const struct line_group *group)
{
	const struct profile *profile = gathered->profile;
	bool show_all = findings->options.show_all;

	*line = (struct finding){
		.kind = FINDING_LINE,
		.line_count = 1,
		.line = group->line,
		.size = gathered->line_size,
		.complete = true,
		.address = profile->lines.rows[group->line].address & ~(gathered->line_size - 1ULL),
	};
	for (uint32_t i = 0; i < group->count; i++)
		vec_push(&line->accesses, gathered->accesses[group->first + i]);
	finding_add_up(line, gathered);
	line->contention = line_contention(profile, gathered->scale, line);
	if (line->contention && may_be_prefetched(line, gathered, group))
		line->contention = CONTENTION_INFERRED;

	bool signs = line->seen[SEEN_HANDOFFS] || line->seen[SEEN_WRITES];
	bool listed = line->contention || (show_all && signs);

	if (gathered->hardware) {
		uint64_t least = gathered->beside_timer ? LEAST_SIGNS : 1;
		bool shown = writes_contend(gathered, line, LEAST_SIGNS) ||
			     (finding_transfers(gathered, line) >= least &&
			      (show_all || line->percent >= LEAST_PERCENT));

		line->contention = shown ? CONTENTION_SHOWN : CONTENTION_NONE;
		signs = finding_samples_in(line, gathered->displayed);
		listed = shown || (show_all && signs);
	}
	findings->faint_lines |= !listed && signs;
	/* A HITM proves a write, though no store was sampled. */
	if (!listed || !(judge(profile, line) || gathered->hardware || show_all) ||
	    !line->accesses.count) {
		vec_free(&line->accesses);
		return false;
	}
	add_doubt(line, gathered);
	return true;
}

static int compare_findings(const void *a, const void *b)
{
	const struct finding *x = a, *y = b;
	int order = COMPARE(y->cost.estimate, x->cost.estimate);

	order = order ?: COMPARE(y->percent, x->percent) ?: COMPARE(x->kind, y->kind);
	order = order ?: COMPARE(y->seen[SEEN_SAMPLES], x->seen[SEEN_SAMPLES]);
	order = order ?: COMPARE(x->address, y->address) ?: COMPARE(x->ip, y->ip);
	return order ?: COMPARE(x->code, y->code) ?: COMPARE(x->line, y->line);
}

/* Adds what one source's rows show to `all`. */
static struct run_cost search(finding_list *all, struct findings *findings,
			      struct gathered *gathered)
{
	autofree finding_list lines = {};
	autofree const struct finding **listed =
		xcalloc(gathered->groups.count + 1, sizeof(*listed));
	struct finding line;

	if (gathered->hardware)
		discount_transfers(gathered);
	table_for_each(id, &gathered->groups)
		if (consider_line(&line, findings, gathered, &gathered->groups.rows[id]))
			vec_push(&lines, line);
	vec_for_each(each, &lines)
		if (each->contention)
			listed[gathered->group_of_line[each->line]] = each;

	autofree finding_list sites = find_groups(listed, gathered);

	add_sites(&sites, listed, gathered);
	vec_for_each(each, &lines) {
		each->extra = !listed[gathered->group_of_line[each->line]];
		if (!each->extra || findings->options.show_all)
			vec_push(all, *each);
		else
			vec_free(&each->accesses);
	}
	vec_for_each(site, &sites)
		vec_push(all, *site);
	return price_findings(all, gathered, &findings->caveats);
}

static void add_hardware(struct findings *findings, const struct gathered *timer)
{
	struct gathered hardware cleanup(gathered_deinit);
	autofree finding_list found = {};

	gathered_init(&hardware, findings->profile, &findings->options, true);
	search(&found, findings, &hardware);
	join_sources((struct source_findings){ timer, &findings->all },
		     (struct source_findings){ &hardware, &found }, &findings->cost,
		     findings->options.show_all);
}

void findings_init(struct findings *findings, const struct profile *profile,
		   const struct findings_options *options)
{
	struct gathered gathered cleanup(gathered_deinit);

	gathered_init(&gathered, profile, options, ranking_metric(profile, options->display));
	*findings = (struct findings){ profile, *options, .caveats = list_caveats(profile, true) };

	struct run_cost run = search(&findings->all, findings, &gathered);

	findings->cost = run.cost;
	findings->missed = run.missed;
	findings->cores = run.cores;
	if (has_both_sources(profile) && !gathered.hardware)
		add_hardware(findings, &gathered);
	vec_for_each(finding, &findings->all)
		findings->counts[finding->kind]++;
	vec_sort(&findings->all, compare_findings);
	if (!options->show_all)
		mark_repeats(profile, &findings->all);
}

void findings_deinit(struct findings *findings)
{
	vec_for_each(finding, &findings->all)
		vec_free(&finding->accesses);
	vec_free(&findings->all);
	caveats_free(&findings->caveats);
}

void findings_visit(const struct findings *findings, size_t top, access_visitor *visit,
		    void *context)
{
	const struct profile *profile = findings->profile;
	autofree bool *done = xcalloc(profile->accesses.count + 1, sizeof(*done));
	size_t ranks[FINDING_KIND_COUNT] = {};

	vec_for_each(finding, &findings->all) {
		if (finding->redundant || ranks[finding->kind]++ >= top)
			continue;
		vec_for_each(placed, &finding->accesses)
			if (!take_or(done[placed->row - profile->accesses.rows], true))
				visit(finding, placed->row, context);
	}
}
