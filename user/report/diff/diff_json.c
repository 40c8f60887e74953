#include "report/cost_format.h"
#include "report/diff/diff.h"
#include "report/envelope.h"

static const char *const side_names[SIDE_COUNT] = { "before", "after" };

static json_t *side_json(const struct diff_report *report, enum side side)
{
	struct report one = side_report(report, side);
	json_t *object = envelope_json(&one, "cachelines");

	json_object_del(object, "version");
	json_object_del(object, "view");
	json_put(object, "file", json_string(report->names[side]));
	json_put(object, "too_few_samples", json_boolean(has_too_few_samples(one.profile)));
	cost_json_add(object, &one.findings->cost, one.findings->cores);
	json_put(object, "missed_cost", measured_json(one.findings->missed));
	return object;
}

static json_t *group_json(const struct finding_group *group)
{
	if (!group)
		return json_null();
	return json_pack("{ss so so so so}", "verdict", verdict_name(group->verdict), "samples",
			 count_json(group->samples), "percent", decimal_json(group->percent),
			 "count", count_json(group->members.count), "cost",
			 cost_json(&group->cost));
}

/* Describes the hottest of the findings that changed. */
static void add_subject(json_t *object, const struct diff_report *report,
			const struct diff_change *change)
{
	struct report one = side_report(report, latest_side(change));
	const struct finding *finding = change->sides[latest_side(change)]->members.items[0];
	const struct line *line = &one.profile->lines.rows[finding->line];

	if (finding->kind == FINDING_SITE) {
		json_put(object, "spread", json_boolean(is_group(finding)));
		code_json_add(object, &one, finding->code, finding->ip);
		return;
	}
	json_put(object, "id", string_json(&one, line->id));
	json_put(object, "data", string_json(&one, line->data));
}

/* Each goes in the list for the kind of its costliest finding. */
static void add_changes(json_t *root, const struct diff_report *report,
			const struct changes *changes)
{
	vec_for_each(change, &changes->list) {
		const struct finding_group *latest = change->sides[latest_side(change)];
		const struct finding *first = latest->members.items[0];
		json_t *list =
			json_object_get(root, first->kind == FINDING_LINE ? "cachelines" : "sites");

		if (json_array_size(list) >= (report->options->top ?: SIZE_MAX))
			continue;

		json_t *object =
			json_pack("{ss sb ss ss? sb}", "change", change_name(change->kind), "worse",
				  change->worse, "name", latest->identity.name, "cost_change",
				  trend_name(change->cost_trend), "negligible", change->negligible);

		json_put(object, "rank",
			 first->redundant ? json_null()
					  : count_json(change - changes->list.items + 1));
		add_subject(object, report, change);
		for (int side = 0; side < SIDE_COUNT; side++)
			json_put(object, side_names[side], group_json(change->sides[side]));
		json_array_append_new(list, object);
	}
}

void diff_json(FILE *out, const struct diff_report *report)
{
	const struct diff *diff = report->diff;
	struct report after = side_report(report, AFTER);
	json_t *root = json_pack("{si ss}", "version", 1, "view", "diff");

	for (int side = 0; side < SIDE_COUNT; side++)
		json_put(root, side_names[side], side_json(report, side));
	json_put(root, "cost_change", json_string(trend_name(diff->trend)) ?: json_null());
	json_put(root, "summary", sentence_json(diff_summary(diff)));
	json_put(root, "cachelines", json_array());
	json_put(root, "sites", json_array());
	add_changes(root, report, &diff->causes);
	add_changes(root, report, &diff->instructions);
	envelope_print(out, &after, root);
}
