#include "report/keys.h"

#include <string.h>

#include "base/diag.h"

#define SEPARATORS ", \t\r\n"

bool keys_have(const struct keys *keys, size_t index)
{
	return memchr(keys->index, index, keys->count);
}

void keys_add(struct keys *keys, size_t index)
{
	if (!keys_have(keys, index) && keys->count < MAX_KEYS)
		keys->index[keys->count++] = index;
}

static int add_list(struct keys *keys, const char *list, struct words valid, const char *option)
{
	autofree char *copy = xstrdup(list);
	char *rest = copy;

	for (const char *word; (word = strtok_r(rest, SEPARATORS, &rest));) {
		int index = words_choose(valid, word, option, "key");

		if (index < 0)
			return -1;
		keys_add(keys, index);
	}
	return 0;
}

int keys_parse(struct keys *keys, const char *typed, const char *defaults, struct words valid,
	       const char *option)
{
	keys->count = 0;
	if (!typed)
		return add_list(keys, defaults, valid, option);

	typed += strspn(typed, SEPARATORS);
	if (*typed == '+') {
		if (add_list(keys, defaults, valid, option))
			return -1;
		typed++;
	}
	if (add_list(keys, typed, valid, option))
		return -1;
	if (keys->count)
		return 0;

	autofree char *list = words_join(valid);

	return fail("%s: the list of keys is empty. Valid keys are: %s", option, list);
}

void keys_add_all(struct keys *keys, const struct keys *more)
{
	for (size_t i = 0; i < more->count; i++)
		keys_add(keys, more->index[i]);
}
