#include "symbols/elf/intervals.h"

void intervals_add(struct intervals *intervals, uint64_t start, uint64_t end, uint64_t value)
{
	if (start < end)
		vec_push(&intervals->list, (struct interval){ start, end, value });
}

static int compare_winner_last(const void *left, const void *right)
{
	const struct interval *a = left, *b = right;

	return COMPARE(a->start, b->start)   ?: COMPARE(b->end, a->end)
					     ?: COMPARE(a->value, b->value);
}

/* Cuts the ranges into disjoint pieces, sweeping upwards with a stack of those still open. */
void intervals_seal(struct intervals *intervals)
{
	struct interval *all = intervals->list.items;
	size_t count = intervals->list.count, depth = 0;
	struct intervals pieces = {};
	uint64_t at = 0;

	vec_sort(&intervals->list, compare_winner_last);
	for (size_t next = 0; next <= count; next++) {
		uint64_t limit = next < count ? all[next].start : UINT64_MAX;

		while (depth && at < limit) {
			const struct interval *top = &all[depth - 1];

			intervals_add(&pieces, at, MIN(top->end, limit), top->value);
			at = MAX(at, MIN(top->end, limit));
			depth -= top->end <= limit;
		}
		at = limit;
		/* The stack lives in the part of the array that has been read. */
		if (next < count)
			all[depth++] = all[next];
	}
	intervals_deinit(intervals);
	*intervals = pieces;
}

static int compare_address(const void *key, const void *item)
{
	uint64_t address = *(const uint64_t *)key;
	const struct interval *interval = item;

	return (address >= interval->end) - (address < interval->start);
}

bool intervals_find(const struct intervals *intervals, uint64_t address, uint64_t *value)
{
	const struct interval *found = NULL;

	if (intervals->list.count)
		found = bsearch(&address, intervals->list.items, intervals->list.count,
				sizeof(*found), compare_address);
	if (found)
		*value = found->value;
	return found;
}

void intervals_deinit(struct intervals *intervals)
{
	vec_free(&intervals->list);
}
