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
	return object;
}

static json_t *group_json(const struct finding_group *group)
{
	if (!group)
		return json_null();
	return json_pack("{ss so so so}", "verdict", verdict_name(group->verdict), "samples",
			 count_json(group->samples), "percent", decimal_json(group->percent),
			 "count", count_json(group->members.count));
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

static json_t *changes_json(const struct diff_report *report, enum finding_kind kind)
{
	const struct changes *changes = &report->diff->changes[kind];
	size_t shown = MIN(changes->list.count, report->options->top ?: SIZE_MAX);
	json_t *list = json_array();

	for (size_t i = 0; i < shown; i++) {
		const struct diff_change *change = &changes->list.items[i];
		const struct finding_group *latest = change->sides[latest_side(change)];
		json_t *object = json_pack("{ss sb ss}", "change", change_name(change->kind),
					   "worse", change->worse, "name", latest->identity.name);

		add_subject(object, report, change);
		for (int side = 0; side < SIDE_COUNT; side++)
			json_put(object, side_names[side], group_json(change->sides[side]));
		json_array_append_new(list, object);
	}
	return list;
}

void diff_json(FILE *out, const struct diff_report *report)
{
	struct report after = side_report(report, AFTER);
	json_t *root = json_pack("{si ss}", "version", 1, "view", "diff");

	for (int side = 0; side < SIDE_COUNT; side++)
		json_put(root, side_names[side], side_json(report, side));
	json_put(root, "cachelines", changes_json(report, FINDING_LINE));
	json_put(root, "sites", changes_json(report, FINDING_SITE));
	envelope_print(out, &after, root);
}
