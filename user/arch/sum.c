#include "arch/sum.h"

bool sum_add(struct sum *sum, const struct sum *other, uint64_t factor)
{
	struct sum result = { .constant = sum->constant + other->constant * factor };
	int i = 0, j = 0, count = 0;

	for (;;) {
		uint64_t left =
			i < MAX_TERMS && sum->terms[i].factor ? sum->terms[i].unknown : UINT64_MAX;
		uint64_t right = j < MAX_TERMS && other->terms[j].factor ? other->terms[j].unknown
									 : UINT64_MAX;
		struct term term = { .unknown = left < right ? left : right };

		if (term.unknown == UINT64_MAX)
			break;
		if (left == term.unknown)
			term.factor += sum->terms[i++].factor;
		if (right == term.unknown)
			term.factor += other->terms[j++].factor * factor;
		if (!term.factor)
			continue;
		if (count == MAX_TERMS)
			return false;
		result.terms[count++] = term;
	}
	*sum = result;
	return true;
}

uint64_t sum_factor(const struct sum *sum, uint32_t unknown)
{
	sum_for_each(term, sum)
		if (term->unknown == unknown)
			return term->factor;
	return 0;
}

uint64_t common_stride(uint64_t a, uint64_t b)
{
	a = (int64_t)a < 0 ? -a : a;
	b = (int64_t)b < 0 ? -b : b;
	while (b) {
		uint64_t rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}
