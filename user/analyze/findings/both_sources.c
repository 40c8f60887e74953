#include "analyze/findings/both_sources.h"

/* What the timer's findings account for. */
struct claims {
	const struct gathered *timer;
	struct finding **lines;	  /* by gathered line: its own finding, be it an extra one */
	bool *listed;		  /* by gathered line: it is a finding, or in a group that is */
	bool *in_group, *is_site; /* by code */
};

static void claim(struct claims *claims, struct finding *finding)
{
	const uint32_t *line_ids = claims->timer->group_of_line;

	claims->is_site[finding->code] = true;
	if (finding->kind == FINDING_LINE)
		claims->lines[line_ids[finding->line]] = finding;
	if (finding->extra || finding->redundant)
		return;
	vec_for_each(placed, &finding->accesses) {
		claims->listed[line_ids[placed->row->line]] = true;
		claims->in_group[placed->row->code] |= is_group(finding);
	}
}

/* A group has more lines than the timer met, so its instructions claim them wherever they are. */
static bool is_claimed(const struct claims *claims, const struct finding *finding)
{
	uint64_t claimed = 0, all = 0;

	vec_for_each(placed, &finding->accesses) {
		const struct access *row = placed->row;

		all += row->seen[SEEN_SAMPLES];
		if (claims->listed[gathered_line(claims->timer, row->line)] ||
		    claims->in_group[row->code])
			claimed += row->seen[SEEN_SAMPLES];
	}
	return claimed * 2 >= all || (finding->code && claims->is_site[finding->code]);
}

static void add_row(struct finding *finding, struct placed_access placed)
{
	line_mask bytes = (line_mask)byte_mask(0, placed.size ?: 1) << placed.offset;
	bool apart = finding->verdict == VERDICT_FALSE || finding->verdict == VERDICT_MIXED;

	placed.bystander = apart && !(bytes & finding->contested);
	finding->written |= placed.row->kind & ACCESS_STORE ? bytes : 0;
	for (int evidence = 0; evidence < SEEN_COUNT; evidence++)
		finding->seen[evidence] += placed.row->seen[evidence];
	vec_push(&finding->accesses, placed);
}

/* Adds the other source's samples on a finding's lines, and gives their number. */
static uint64_t add_rows(struct finding *finding, const struct gathered *other, uint32_t *visits,
			 uint32_t visit)
{
	uint64_t before = finding->seen[SEEN_SAMPLES];

	for (size_t i = 0, own = finding->redundant ? 0 : finding->accesses.count; i < own; i++) {
		uint32_t id = gathered_line(other, finding->accesses.items[i].row->line);
		const struct line_group *line = &other->groups.rows[id];

		if (take_or(visits[id], visit) == visit)
			continue;
		for (uint32_t k = line->first; k < line->first + line->count; k++)
			if (other->accesses[k].row->seen[SEEN_SAMPLES])
				add_row(finding, other->accesses[k]);
	}
	finding_sort(finding);
	return finding->seen[SEEN_SAMPLES] - before;
}

static void add_cost(struct cost *total, const struct cost *cost)
{
	if (total->reason) {
		*total = *cost;
	} else if (cost->reason) {
		total->high = 100;
	} else {
		total->estimate = MIN(total->estimate + cost->estimate, 100);
		total->low = MIN(total->low + cost->low, 100);
		total->high = MIN(total->high + cost->high, 100);
	}
}

/* Decides what becomes of one of the hardware's findings. False if the timer's say it all. */
static bool weigh(const struct claims *claims, struct finding *finding, struct cost *total,
		  bool show_all)
{
	bool is_line = finding->kind == FINDING_LINE;
	struct finding *twin =
		claims->lines[is_line ? gathered_line(claims->timer, finding->line) : 0];
	bool claimed = is_claimed(claims, finding);
	bool is_new = !claimed && !finding->extra;
	bool settles = twin && !twin->extra && twin->verdict == VERDICT_UNKNOWN &&
		       !finding->extra && finding->verdict != VERDICT_UNKNOWN;

	if (is_new && !finding->redundant)
		add_cost(total, &finding->cost);
	if (settles) {
		finding->cost = twin->cost;
		finding->basis = twin->basis;
	}
	if (twin && (is_new || settles))
		vec_free(&twin->accesses);
	finding->extra = !is_new && !settles;
	return !finding->extra || (is_line && !twin && show_all);
}

void join_sources(struct source_findings timer, struct source_findings hardware, struct cost *total,
		  bool show_all)
{
	size_t line_count = timer.gathered->profile->lines.count + 1;
	size_t code_count = timer.gathered->profile->codes.count + 1;
	autofree struct finding **lines = xcalloc(line_count, sizeof(*lines));
	autofree bool *listed = xcalloc(line_count, sizeof(*listed));
	autofree bool *in_group = xcalloc(code_count, sizeof(*in_group));
	autofree bool *is_site = xcalloc(code_count, sizeof(*is_site));
	autofree uint32_t *visits = xcalloc(line_count, sizeof(*visits));
	struct claims claims = { timer.gathered, lines, listed, in_group, is_site };
	finding_list joined = {};

	vec_for_each(finding, timer.all)
		claim(&claims, finding);
	vec_for_each(finding, hardware.all) {
		if (!weigh(&claims, finding, total, show_all)) {
			vec_free(&finding->accesses);
			continue;
		}
		finding->percent = 100 *
				   add_rows(finding, timer.gathered, visits, joined.count + 1) /
				   MAX(timer.gathered->whole, 1);
		vec_push(&joined, *finding);
	}
	vec_for_each(finding, timer.all) {
		if (!finding->accesses.items)
			continue;
		add_rows(finding, hardware.gathered, visits, joined.count + 1);
		vec_push(&joined, *finding);
	}
	vec_free(timer.all);
	*timer.all = joined;
}
