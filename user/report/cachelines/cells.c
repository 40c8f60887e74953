#include "report/cachelines/cells.h"

#include <inttypes.h>
#include <string.h>

#include "analyze/findings/identity.h"
#include "report/cachelines/totals.h"
#include "report/cost_format.h"
#include "report/shorten.h"
#include "report/text_format.h"

#define MOST_CPU_RANGES 4
#define LONGEST_TITLE 48

char *describe_property(const struct report_entry *entry, property_function *property,
			spell_function *spell, bool is_name)
{
	autofree property_values values = entry_values(entry, property);

	if (!values.count)
		return xstrdup("");

	uint64_t shown = is_name ? entry_busiest(entry, property).value : values.items[0].value;
	autofree char *first = spell(entry->report, shown);

	if (values.count == 1 || !*first)
		return take(first);
	if (values.count > 2 || is_name)
		return xasprintf("%s +%zu", first, values.count - 1);

	autofree char *second = spell(entry->report, values.items[1].value);

	return xasprintf("%s,%s", first, second);
}

char *describe_mapping(const struct profile *profile, const struct line *line)
{
	const char *mapping = profile_text(profile, line->mapping);
	const char *file = profile_text(profile, profile->dsos.rows[line->dso].name);

	return *file && !strcmp(mapping, "[bss]") ? xasprintf("[bss] of %s", file)
						  : xstrdup(mapping);
}

char *describe_data(const struct report_entry *entry)
{
	const struct profile *profile = entry->report->profile;

	if (entry->parent && is_group(entry->finding))
		return plain_field_name(profile, entry->members->row);
	if (entry->parent)
		return describe_property(entry, property_field, spell_string, true);
	if (entry->name)
		return xstrdup(entry->name);

	const struct line *line = &profile->lines.rows[entry->finding->line];
	const char *data = profile_text(profile, line->data);
	const char *type = profile_text(profile, line->type);

	if (!*data)
		return describe_mapping(profile, line);
	return *type && !strstr(data, type) ? xasprintf("%s (%s)", data, type) : xstrdup(data);
}

static const struct line *nameless_line(const struct report_entry *entry)
{
	const struct line *line = &entry->report->profile->lines.rows[entry->finding->line];

	return entry->parent || entry->name || line->data ? NULL : line;
}

char *describe_data_cell(const struct report_entry *entry)
{
	return nameless_line(entry) ? finding_data_name(entry->report->profile, entry->finding)
				    : describe_data(entry);
}

char *describe_title(const struct report_entry *entry)
{
	const struct report *report = entry->report;
	const struct line *line = nameless_line(entry);
	autofree char *name = finding_data_name(report->profile, entry->finding);
	autofree char *title =
		shorten_name(name, report->options->full_symbols ? SIZE_MAX : LONGEST_TITLE);
	autofree char *mapping = line ? describe_mapping(report->profile, line) : xstrdup("");

	return xasprintf("%s%s%s", title, *mapping ? " in " : "", basename(mapping));
}

char *describe_cost_cell(const struct report_entry *entry)
{
	if (entry->cost.reason)
		return xstrdup("unknown");

	autofree char *estimate = spell_cost(entry->cost.estimate);
	autofree char *range = spell_cost_range(&entry->cost);

	return xasprintf("%s (%s)", estimate, range);
}

char *describe_extent(const struct finding *finding)
{
	uint32_t lines = finding->line_count, unit = 1;

	if (finding->repeat_count)
		return xasprintf(", and %s more line%s like it", commas(finding->repeat_count),
				 plural(finding->repeat_count));
	if (!is_group(finding))
		return xstrdup("");
	if (!finding->complete)
		return xasprintf(", at least %s lines", commas(lines));
	while (lines / unit >= 100)
		unit *= 10;
	return xasprintf(", about %s lines", commas((lines + unit / 2ULL) / unit * unit));
}

char *describe_brief_extent(const struct finding *finding)
{
	return finding->repeat_count ? xasprintf(", +%s like it", commas(finding->repeat_count))
				     : describe_extent(finding);
}

char *describe_offset(const struct report_entry *entry)
{
	if (entry_distinct(entry, property_offset) > 2)
		return xstrdup("various");
	return describe_property(entry, property_offset, spell_hex, false);
}

char *describe_tids(const struct report_entry *entry)
{
	return describe_property(entry, property_thread, spell_thread, false);
}

char *describe_thread_count(const struct report_entry *entry)
{
	autofree property_values threads = entry_values(entry, property_thread);

	if (!threads.count)
		return xstrdup("");
	return xasprintf("%s%s", commas(threads.count),
			 threads.items[threads.count - 1].value >= UNLISTED_THREADS ? "+" : "");
}

char *describe_cpus(const struct report_entry *entry)
{
	autofree property_values cpus = entry_values(entry, property_cpu);

	return spell_ranges(&cpus,
			    entry->report->options->full_symbols ? SIZE_MAX : MOST_CPU_RANGES);
}

static void add_share(struct sentence *text, uint64_t part, uint64_t whole, const char *noun)
{
	if (whole)
		sentence_add(text, ", %s %s", percentage(100.0 * part / whole), noun);
}

static void add_node_details(struct sentence *text, const struct report_entry *node,
			     const struct report_entry *whole)
{
	autofree property_values cpus = entry_values(node, property_cpu);

	if (whole->report->options->node_info > 1) {
		autofree char *list = spell_ranges(&cpus, SIZE_MAX);

		sentence_add(text, "%s", list);
		return;
	}
	sentence_add(text, "%zu cpu%s", cpus.count, plural(cpus.count));
	if (!whole->metric) {
		add_share(text, node->due, whole->due, "samples");
		return;
	}
	add_share(text, counters_sum(node->mem, whole->metric),
		  counters_sum(whole->mem, whole->metric), metric_noun(whole->metric));
	add_share(text, node->mem[MEM_STORES], whole->mem[MEM_STORES], "stores");
}

static int by_node(const void *a, const void *b, void *entry)
{
	return COMPARE(property_cpu_node(entry, a), property_cpu_node(entry, b));
}

char *describe_nodes(const struct report_entry *entry)
{
	autofree property_values nodes = entry_values(entry, property_cpu_node);

	if (!entry->report->options->node_info || !nodes.count)
		return spell_ranges(&nodes, SIZE_MAX);

	autofree struct placed_access *sorted = xcalloc(entry->member_count, sizeof(*sorted));
	struct sentence text = {};
	size_t next = 0;

	memcpy(sorted, entry->members, entry->member_count * sizeof(*sorted));
	qsort_r(sorted, entry->member_count, sizeof(*sorted), by_node, (void *)entry);
	vec_for_each(node, &nodes) {
		struct report_entry part = { .report = entry->report, .members = &sorted[next] };

		for (; next < entry->member_count &&
		       property_cpu_node(entry, &sorted[next]) == node->value;
		     next++)
			part.member_count++;
		entry_add_up(&part);
		sentence_add(&text, "%s%" PRIu64 "{", node == nodes.items ? "" : " ", node->value);
		add_node_details(&text, &part, entry);
		sentence_add(&text, "}");
	}
	return sentence_finish(&text);
}
