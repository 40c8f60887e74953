#include "report/cachelines/entry.h"

#include <math.h>

static const enum mem_counter latency_counters[LATENCY_COUNT] = {
	[LATENCY_REMOTE_HITM] = MEM_HITM_REMOTE, [LATENCY_LOCAL_HITM] = MEM_HITM_LOCAL,
	[LATENCY_REMOTE_PEER] = MEM_PEER_REMOTE, [LATENCY_LOCAL_PEER] = MEM_PEER_LOCAL,
	[LATENCY_OTHER_LOAD] = MEM_LOADS,
};

static void add_latency(struct report_entry *entry, const struct access *row)
{
	for (int i = 0; i < LATENCY_COUNT; i++) {
		if (row->mem_class & MEM_BIT(latency_counters[i])) {
			entry->latency[i].cycles += row->latency;
			entry->latency[i].loads += row->seen[SEEN_SAMPLES];
			return;
		}
	}
}

static void add_row(struct report_entry *entry, const struct access *row)
{
	uint64_t samples = row->seen[SEEN_SAMPLES];
	int ranked = entry->metric ? __builtin_popcount(row->mem_class & entry->metric)
				   : !row->mem_class;

	for (int i = 0; i < SEEN_COUNT; i++)
		entry->seen[i] += row->seen[i];
	counters_add(entry->mem, row);
	entry->weight += (double)ranked * access_due(row, row->period ?: samples);
	entry->due += access_due_samples(row);
	add_latency(entry, row);
}

void entry_add_up(struct report_entry *entry)
{
	const struct report_entry *parent = entry->parent;

	for (size_t i = 0; i < entry->member_count; i++)
		add_row(entry, entry->members[i].row);
	if (!entry->finding)
		return;
	if (!parent) {
		entry->percent = entry->finding->percent;
		return;
	}

	/* A group also counts its instructions' samples on lines that have no rows. */
	uint64_t unranked = parent->metric ? 0 : parent->mem[MEM_RECORDS];
	double in_rows = (double)(parent->due - unranked) /
			 MAX(entry->finding->due.seen[SEEN_SAMPLES] - unranked, 1);

	entry->percent =
		parent->weight ? in_rows * parent->percent * entry->weight / parent->weight : 0;
}

double entry_latency(const struct report_entry *entry, uint32_t classes)
{
	double cycles = 0, loads = 0;

	for (int i = 0; i < LATENCY_COUNT; i++) {
		if (classes & 1U << i) {
			cycles += entry->latency[i].cycles;
			loads += entry->latency[i].loads;
		}
	}
	/* No load takes no time, so a sum of 0 means that the recording holds no weights. */
	return cycles && loads ? cycles / loads : NAN;
}

uint32_t *entry_access_ids(const struct report_entry *entry)
{
	uint32_t *ids = xcalloc(entry->member_count, sizeof(*ids));

	for (size_t i = 0; i < entry->member_count; i++)
		ids[i] = entry->members[i].row - entry->report->profile->accesses.rows;
	return ids;
}

static int by_value(const void *left, const void *right)
{
	const struct property_value *a = left, *b = right;

	return COMPARE(a->value, b->value) ?: COMPARE(a->member, b->member);
}

property_values entry_values(const struct report_entry *entry, property_function *property)
{
	property_values values = {};
	size_t kept = 0;

	for (size_t i = 0; i < entry->member_count; i++) {
		const struct placed_access *member = &entry->members[i];
		uint64_t samples = member->row->seen[SEEN_SAMPLES];
		uint64_t value = property(entry, member);

		if (value != PROPERTY_UNKNOWN)
			vec_push(&values, (struct property_value){ value, samples, member });
	}
	vec_sort(&values, by_value);
	vec_for_each(value, &values) {
		if (kept && values.items[kept - 1].value == value->value)
			values.items[kept - 1].samples += value->samples;
		else
			values.items[kept++] = *value;
	}
	values.count = kept;
	return values;
}

struct property_value entry_busiest(const struct report_entry *entry, property_function *property)
{
	autofree property_values values = entry_values(entry, property);
	struct property_value busiest = { .value = PROPERTY_UNKNOWN, .member = entry->members };

	vec_for_each(value, &values)
		if (value == values.items || value->samples > busiest.samples)
			busiest = *value;
	return busiest;
}

static int busiest_first(const void *left, const void *right)
{
	const struct property_value *a = left, *b = right;

	return COMPARE(b->samples, a->samples) ?: COMPARE(a->value, b->value);
}

property_values entry_values_by_samples(const struct report_entry *entry,
					property_function *property)
{
	property_values values = entry_values(entry, property);

	vec_sort(&values, busiest_first);
	return values;
}

struct report_entry entry_part(const struct report_entry *entry, property_function *property,
			       uint64_t value, placed_list *members)
{
	for (size_t i = 0; i < entry->member_count; i++)
		if (property(entry, &entry->members[i]) == value)
			vec_push(members, entry->members[i]);

	struct report_entry part = { .report = entry->report,
				     .finding = entry->finding,
				     .parent = entry,
				     .members = members->items,
				     .member_count = members->count,
				     .metric = entry->metric };

	entry_add_up(&part);
	return part;
}

size_t entry_distinct(const struct report_entry *entry, property_function *property)
{
	autofree property_values values = entry_values(entry, property);

	return values.count;
}
