#include "analyze/callers/loops.h"

/* The best repeat at the start of `items`; one iteration of one item if there is none. */
static struct loop leading_repeat(const uint64_t *items, uint32_t count)
{
	struct loop best = { .length = 1, .iterations = 1 };

	for (uint32_t length = 1; length <= count / 2; length++) {
		uint32_t end = length;

		while (end < count && items[end] == items[end - length])
			end++;

		uint32_t iterations = end / length;

		if (iterations > 1 && iterations * length > best.iterations * best.length)
			best = (struct loop){ .length = length, .iterations = iterations };
	}
	return best;
}

/* A body is at most half of its range, which bounds the recursion. */
static void collapse_range(struct collapsed *result, const uint64_t *items, uint32_t at,
			   uint32_t end)
{
	while (at < end) {
		struct loop repeat = leading_repeat(items + at, end - at);

		if (repeat.iterations == 1) {
			vec_push(&result->kept, at++);
			continue;
		}

		size_t index = result->loops.count;

		repeat.start = result->kept.count;
		vec_push(&result->loops, repeat);
		collapse_range(result, items, at, at + repeat.length);
		result->loops.items[index].length = result->kept.count - repeat.start;
		at += repeat.length * repeat.iterations;
	}
}

void collapse_loops(struct collapsed *result, const uint64_t *items, uint32_t count)
{
	*result = (struct collapsed){};
	collapse_range(result, items, 0, count);
}

void collapsed_deinit(struct collapsed *result)
{
	vec_free(&result->kept);
	vec_free(&result->loops);
}
