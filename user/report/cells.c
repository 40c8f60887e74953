#include "report/cells.h"

#include <inttypes.h>
#include <string.h>

#include "report/prose.h"
#include "report/totals.h"

#define MOST_CPU_RANGES 4

char *describe_trait(const struct tally *tally, trait_function *trait, spell_function *spell,
		     bool is_name)
{
	autofree trait_values values = tally_values(tally, trait);

	if (!values.count)
		return xstrdup("");

	uint64_t shown = is_name ? tally_busiest(tally, trait).value : values.items[0].value;
	autofree char *first = spell(tally->report, shown);

	if (values.count == 1 || !*first)
		return take(first);
	if (values.count > 2 || is_name)
		return xasprintf("%s +%zu", first, values.count - 1);

	autofree char *second = spell(tally->report, values.items[1].value);

	return xasprintf("%s,%s", first, second);
}

char *describe_data(const struct tally *tally)
{
	if (tally->parent)
		return describe_trait(tally, trait_field, spell_string, true);

	const struct profile *profile = tally->report->profile;
	const struct line *line = &profile->lines.rows[tally->finding->line];
	const char *data = profile_text(profile, line->data);
	const char *type = profile_text(profile, line->type);

	if (!*data)
		return xstrdup(profile_text(profile, line->mapping));
	return *type && !strstr(data, type) ? xasprintf("%s (%s)", data, type) : xstrdup(data);
}

char *describe_tids(const struct tally *tally)
{
	return describe_trait(tally, trait_thread, spell_thread, false);
}

char *describe_thread_count(const struct tally *tally)
{
	autofree trait_values threads = tally_values(tally, trait_thread);

	if (!threads.count)
		return xstrdup("");
	return xasprintf("%s%s", commas(threads.count),
			 threads.items[threads.count - 1].value >= UNLISTED_THREADS ? "+" : "");
}

char *describe_cpus(const struct tally *tally)
{
	autofree trait_values cpus = tally_values(tally, trait_cpu);

	return spell_ranges(&cpus,
			    tally->report->options->full_symbols ? SIZE_MAX : MOST_CPU_RANGES);
}

static void add_share(struct sentence *text, uint64_t part, uint64_t whole, const char *noun)
{
	if (whole)
		sentence_add(text, ", %s %s", percentage(100.0 * part / whole), noun);
}

static void add_node_details(struct sentence *text, const struct tally *node,
			     const struct tally *whole)
{
	autofree trait_values cpus = tally_values(node, trait_cpu);

	if (whole->report->options->node_info > 1) {
		autofree char *list = spell_ranges(&cpus, SIZE_MAX);

		sentence_add(text, "%s", list);
		return;
	}
	sentence_add(text, "%zu cpu%s", cpus.count, plural(cpus.count));
	if (!whole->metric) {
		add_share(text, node->seen[SEEN_SAMPLES], whole->seen[SEEN_SAMPLES], "samples");
		return;
	}
	add_share(text, counters_sum(node->mem, whole->metric),
		  counters_sum(whole->mem, whole->metric), metric_noun(whole->metric));
	add_share(text, node->mem[MEM_STORES], whole->mem[MEM_STORES], "stores");
}

static int by_node(const void *a, const void *b, void *tally)
{
	return COMPARE(trait_cpu_node(tally, a), trait_cpu_node(tally, b));
}

char *describe_nodes(const struct tally *tally)
{
	autofree trait_values nodes = tally_values(tally, trait_cpu_node);

	if (!tally->report->options->node_info || !nodes.count)
		return spell_ranges(&nodes, SIZE_MAX);

	autofree struct placed_access *sorted = xcalloc(tally->member_count, sizeof(*sorted));
	struct sentence text = {};
	size_t next = 0;

	memcpy(sorted, tally->members, tally->member_count * sizeof(*sorted));
	qsort_r(sorted, tally->member_count, sizeof(*sorted), by_node, (void *)tally);
	vec_for_each(node, &nodes) {
		struct tally part = { .report = tally->report, .members = &sorted[next] };

		for (; next < tally->member_count &&
		       trait_cpu_node(tally, &sorted[next]) == node->value;
		     next++)
			part.member_count++;
		tally_add_up(&part);
		sentence_add(&text, "%s%" PRIu64 "{", node == nodes.items ? "" : " ", node->value);
		add_node_details(&text, &part, tally);
		sentence_add(&text, "}");
	}
	return sentence_finish(&text);
}
