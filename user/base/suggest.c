#include "base/suggest.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/diag.h"
#include "base/sentence.h"

#define LONGEST_WORD 48

int words_find(struct words words, const char *word)
{
	for (size_t i = 0; i < words.count; i++)
		if (words_at(words, i) && !strcasecmp(words_at(words, i), word))
			return i;
	return -1;
}

/* The insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t a_length = strnlen(a, LONGEST_WORD), b_length = strnlen(b, LONGEST_WORD);
	size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];

	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			if (!i || !j) {
				cost[i][j] = i + j;
				continue;
			}

			size_t best = cost[i - 1][j - 1] + (tolower((unsigned char)a[i - 1]) !=
							    tolower((unsigned char)b[j - 1]));

			best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[a_length][b_length];
}

const char *words_nearest(struct words words, const char *typed)
{
	size_t length = strlen(typed), slips = MAX(1, (length + 1) / 3), least = SIZE_MAX;
	const char *nearest = NULL;

	for (size_t i = 0; i < words.count; i++) {
		const char *word = words_at(words, i);

		if (!word)
			continue;

		size_t distance = edit_distance(typed, word);
		bool part_of_it = length >= 3 && strcasestr(word, typed);

		if (distance < least && (distance <= slips || part_of_it)) {
			least = distance;
			nearest = word;
		}
	}
	return nearest;
}

char *words_join(struct words words)
{
	struct sentence list = {};

	for (size_t i = 0; i < words.count; i++)
		if (words_at(words, i))
			sentence_add(&list, "%s%s", list.length ? ", " : "", words_at(words, i));
	return sentence_finish(&list);
}

int words_choose(struct words words, const char *typed, const char *option, const char *noun)
{
	int index = words_find(words, typed);

	if (index >= 0)
		return index;

	const char *nearest = words_nearest(words, typed);
	autofree char *hint = nearest ? xasprintf("; did you mean '%s'?", nearest) : xstrdup(".");
	autofree char *valid = words_join(words);

	return fail("%s: unknown %s '%s'%s Valid %ss are: %s", option, noun, typed, hint, noun,
		    valid);
}
