#include "report/tally.h"

#include <math.h>

static const enum mem_counter latency_counters[LATENCY_COUNT] = {
	[LATENCY_REMOTE_HITM] = MEM_HITM_REMOTE, [LATENCY_LOCAL_HITM] = MEM_HITM_LOCAL,
	[LATENCY_REMOTE_PEER] = MEM_PEER_REMOTE, [LATENCY_LOCAL_PEER] = MEM_PEER_LOCAL,
	[LATENCY_OTHER_LOAD] = MEM_LOADS,
};

static void add_latency(struct tally *tally, const struct access *row)
{
	for (int i = 0; i < LATENCY_COUNT; i++) {
		if (row->mem_class & MEM_BIT(latency_counters[i])) {
			tally->latency[i].cycles += row->latency;
			tally->latency[i].loads += row->seen[SEEN_SAMPLES];
			return;
		}
	}
}

static void add_row(struct tally *tally, const struct access *row)
{
	uint64_t samples = row->seen[SEEN_SAMPLES];
	int ranked = tally->metric ? __builtin_popcount(row->mem_class & tally->metric) : 1;

	for (int i = 0; i < SEEN_COUNT; i++)
		tally->seen[i] += row->seen[i];
	counters_add(tally->mem, row);
	tally->weight += (double)ranked * (row->period ?: samples);
	add_latency(tally, row);
}

void tally_add_up(struct tally *tally)
{
	const struct tally *parent = tally->parent;

	for (size_t i = 0; i < tally->member_count; i++)
		add_row(tally, tally->members[i].row);
	if (parent)
		tally->percent =
			parent->weight ? parent->percent * tally->weight / parent->weight : 0;
	else if (tally->finding)
		tally->percent = tally->finding->percent;
}

double tally_latency(const struct tally *tally, uint32_t classes)
{
	double cycles = 0, loads = 0;

	for (int i = 0; i < LATENCY_COUNT; i++) {
		if (classes & 1U << i) {
			cycles += tally->latency[i].cycles;
			loads += tally->latency[i].loads;
		}
	}
	/* No load takes no time, so a sum of 0 means that the recording holds no weights. */
	return cycles && loads ? cycles / loads : NAN;
}

uint32_t *tally_access_ids(const struct tally *tally)
{
	uint32_t *ids = xcalloc(tally->member_count, sizeof(*ids));

	for (size_t i = 0; i < tally->member_count; i++)
		ids[i] = tally->members[i].row - tally->report->profile->accesses.rows;
	return ids;
}

static int by_value(const void *left, const void *right)
{
	const struct trait_value *a = left, *b = right;

	return COMPARE(a->value, b->value) ?: COMPARE(a->member, b->member);
}

trait_values tally_values(const struct tally *tally, trait_function *trait)
{
	trait_values values = {};
	size_t kept = 0;

	for (size_t i = 0; i < tally->member_count; i++) {
		const struct placed_access *member = &tally->members[i];
		uint64_t samples = member->row->seen[SEEN_SAMPLES];
		uint64_t value = trait(tally, member);

		if (value != TRAIT_UNKNOWN)
			vec_push(&values, (struct trait_value){ value, samples, member });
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

struct trait_value tally_busiest(const struct tally *tally, trait_function *trait)
{
	autofree trait_values values = tally_values(tally, trait);
	struct trait_value busiest = { .value = TRAIT_UNKNOWN, .member = tally->members };

	vec_for_each(value, &values)
		if (value == values.items || value->samples > busiest.samples)
			busiest = *value;
	return busiest;
}

size_t tally_distinct(const struct tally *tally, trait_function *trait)
{
	autofree trait_values values = tally_values(tally, trait);

	return values.count;
}
