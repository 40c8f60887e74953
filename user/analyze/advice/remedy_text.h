/* Remedies as sentences, in the terms of the program's language. */
#pragma once

#include "analyze/advice/remedy.h"
#include "base/sentence.h"

struct advice_text {
	const struct profile *profile;
	const struct line *line;
	unsigned int alignment; /* in bytes */
	struct sentence text;
};

struct advice_text advice_text_for(const struct profile *profile, uint32_t line,
				   unsigned int alignment);

void say(struct advice_text *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Gives the text, for the caller to free. It goes on from a label, so it starts in lower case. */
char *advice_text_finish(struct advice_text *out);

/* Writes whole sentences, each followed by a space. */
void explain_remedies(struct advice_text *out, const remedy_list *remedies);

/* What goes before item `index` of `count` in "a, b and c". */
static inline const char *list_separator(size_t index, size_t count)
{
	return !index ? "" : index + 1 == count ? " and " : ", ";
}
