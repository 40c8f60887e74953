#include "agent/redact.h"

#include <string.h>

/* Programs are linked at 0x200000 or above. */
#define LEAST_ADDRESS_DIGITS 6

char *text_without_addresses(const char *text)
{
	char *result = xstrdup(text), *end = result;

	while (*text) {
		size_t digits =
			strncmp(text, "0x", 2) ? 0 : strspn(text + 2, "0123456789abcdefABCDEF");

		if (digits >= LEAST_ADDRESS_DIGITS) {
			end = stpcpy(end, "0x*");
			text += 2 + digits;
		} else {
			*end++ = *text++;
		}
	}
	*end = '\0';
	return result;
}

static void redact(struct profile *profile, string_id *name)
{
	autofree char *text = text_without_addresses(profile_text(profile, *name));

	*name = profile_string(profile, text);
}

void profile_redact(struct profile *profile)
{
	/* A JIT names code after its place. */
	table_for_each(id, &profile->frames)
		redact(profile, &profile->frames.rows[id].function);
	table_for_each(id, &profile->codes) {
		struct code *code = &profile->codes.rows[id];

		redact(profile, &code->symbol);
		/* In a program that is not position-independent, the file's address is the real
		 * one. */
		code->address = 0;
	}
	table_for_each(id, &profile->lines) {
		redact(profile, &profile->lines.rows[id].id);
		redact(profile, &profile->lines.rows[id].mapping);
	}
}
