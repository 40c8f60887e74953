/* Fixes as sentences and declarations. */
#pragma once

#include "analyze/advice/dialect.h"
#include "analyze/findings/identity.h"

#define MAX_LISTED_NAMES 3

/* Adds the name unless the list has it, and takes it over. */
void add_name(name_set *names, char *name);

/* Adds "a, b and c", or "a, b, c and 2 more", and empties the list. */
void say_list(struct sentence *text, name_set *names, size_t most);

/* Fills in the text, the declaration, the subject and its place. */
void write_fix_text(struct fix *fix, const struct usage *usage);

/* The field's name in backquotes, short of a library's private fields. The caller frees it. */
char *quote_use(const struct usage *usage, const struct use *use);

/* Adds the contested fields: "`a` and `b`". */
void say_shared(struct sentence *text, const struct usage *usage);
