/* Fixes as sentences and declarations. */
#pragma once

#include "analyze/advice/dialect.h"

/* Fills in the text, the declaration, the subject and its place. */
void write_fix_text(struct fix *fix, const struct usage *usage);

/* The field's name in backquotes, short of a library's private fields. The caller frees it. */
char *quote_use(const struct usage *usage, const struct use *use);

/* Adds the contested fields: "`a` and `b`". */
void say_shared(struct sentence *text, const struct usage *usage);
