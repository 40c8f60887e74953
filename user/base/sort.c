#include "base/sort.h"

size_t sort_unique_u32(uint32_t *numbers, size_t count)
{
	size_t kept = 1;

	if (!count)
		return 0;
	qsort(numbers, count, sizeof(*numbers), compare_u32);
	for (size_t i = 1; i < count; i++)
		if (numbers[i] != numbers[kept - 1])
			numbers[kept++] = numbers[i];
	return kept;
}
