/* Help with a mistyped word. */
#pragma once

#include "base/alloc.h"

/* The valid words, as they lie in an array of strings or of structures. NULL ones are skipped. */
struct words {
	const char *const *first;
	size_t count, stride;
};

#define WORDS(array) ((struct words){ (array), ARRAY_SIZE(array), sizeof((array)[0]) })
#define WORDS_OF(array, member) \
	((struct words){ &(array)[0].member, ARRAY_SIZE(array), sizeof((array)[0]) })

static inline const char *words_at(struct words words, size_t index)
{
	return *(const char *const *)((const char *)words.first + index * words.stride);
}

/* The index of `word`, in either case, or -1. */
int words_find(struct words words, const char *word);

/* The word that `typed` was probably meant to be; NULL if none is near. */
const char *words_nearest(struct words words, const char *typed);

/* "a, b, c". The caller frees it. */
char *words_join(struct words words);

/*
 * As words_find(), but reports a miss:
 * "OPTION: unknown NOUN 'typed'; did you mean 'x'? Valid NOUNs are: x, y".
 */
int words_choose(struct words words, const char *typed, const char *option, const char *noun);
