/* A finding's ranked list of fixes. */
#include <string.h>

#include "analyze/advice/advice.h"
#include "analyze/advice/dialect.h"
#include "report/cachelines/layout.h"
#include "report/envelope.h"

#define INDENT 4
#define LABEL "Fix: "
/* Of a longer declaration, text shows only the lines around its changes and at its ends. */
#define MAX_WHOLE_LINES 40
#define CONTEXT 3

static bool is_near_change(char *const *lines, size_t count, size_t index)
{
	for (size_t i = index - MIN(index, CONTEXT); i <= index + CONTEXT; i++)
		if (!i || i + 1 >= count || strstr(lines[i], "//") ||
		    strstr(lines[i], APART_TEXT) || strstr(lines[i], "_gap"))
			return true;
	return false;
}

static void print_declaration(FILE *out, const char *declaration, int indent)
{
	autofree char *copy = xstrdup(declaration);
	autofree VEC(char *) lines = {};
	size_t hidden = 0;
	char *rest;

	for (char *line = strtok_r(copy, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		vec_push(&lines, line);
	fputc('\n', out);
	for (size_t i = 0; i < lines.count; i++) {
		if (lines.count > MAX_WHOLE_LINES && !is_near_change(lines.items, lines.count, i)) {
			hidden++;
			continue;
		}
		if (hidden)
			fprintf(out, "%*s    // ... %zu more, which --format json has\n", indent,
				"", take_or(hidden, 0));
		fprintf(out, "%*s%s\n", indent, "", lines.items[i]);
	}
}

void fixes_text(FILE *out, const struct report *report, const struct finding *finding)
{
	cleanup(advice_deinit) struct advice advice;

	advice_init(&advice, report->findings, finding);
	vec_for_each(fix, &advice.fixes) {
		size_t rank = fix - advice.fixes.items + 1;
		autofree char *label = advice.fixes.count == 1
					       ? xstrdup(LABEL)
					       : xasprintf("%*s%zu. ", (int)strlen(LABEL),
							   rank == 1 ? LABEL : "", rank);

		if (rank > 1 && fix[-1].declaration)
			fputc('\n', out);
		print_paragraph(out, report->options, INDENT, STYLE_GREEN, label, fix->text);
		if (fix->declaration)
			print_declaration(out, fix->declaration, INDENT + strlen(label));
	}
}

void declarations_text(FILE *out, const struct report *report, const struct finding *finding,
		       int indent)
{
	cleanup(advice_deinit) struct advice advice;

	advice_init(&advice, report->findings, finding);
	vec_for_each(fix, &advice.fixes)
		if (fix->declaration)
			print_declaration(out, fix->declaration, indent);
}

static json_t *text_json(const char *text)
{
	return text ? json_string(text) : json_null();
}

static json_t *known_count_json(uint64_t count)
{
	return count ? count_json(count) : json_null();
}

static json_t *groups_json(const struct report *report, const struct fix *fix)
{
	json_t *groups = json_array();

	vec_for_each(group, &fix->groups) {
		json_t *object = json_object(), *fields = json_array();

		vec_for_each(member, &group->members)
			if (member->row.name)
				json_array_append_new(fields,
						      string_json(report, member->row.name));
		json_put(object, "users", text_json(group->users));
		json_put(object, "fields", fields);
		json_array_append_new(groups, object);
	}
	return groups;
}

json_t *fixes_json(const struct report *report, const struct finding *finding)
{
	cleanup(advice_deinit) struct advice advice;
	json_t *array = json_array();

	advice_init(&advice, report->findings, finding);
	vec_for_each(fix, &advice.fixes) {
		json_t *object = json_object();

		json_put(object, "kind", json_string(fix_kind_name(fix->kind)));
		json_put(object, "text", text_json(fix->text));
		json_put(object, "alternative", json_boolean(fix->alternative));
		json_put(object, "language", text_json(fix->dialect->name));
		json_put(object, "subject", text_json(fix->subject));
		json_put(object, "file", text_json(fix->file));
		json_put(object, "line", known_count_json(fix->file ? fix->file_line : 0));
		json_put(object, "size_before", known_count_json(fix->size_before));
		json_put(object, "size_after", known_count_json(fix->size_after));
		json_put(object, "declaration", text_json(fix->declaration));
		json_put(object, "groups", groups_json(report, fix));
		json_array_append_new(array, object);
	}
	return array;
}
