#include "symbols/types/folding.h"

#include <string.h>

#include "symbols/code/demangle.h"

#define MAX_NAMES 64

/* What tells a symbol's function from others. NULL for a mere alias, as `free` is in glibc. */
static char *function_of(struct dwarf_index *index, const char *symbol, enum language language)
{
	/* Instances of a generic function differ only in their hashes. */
	if (language == LANGUAGE_RUST)
		return xstrdup(symbol);

	/* A clone or a version has a suffix, and one constructor has several mangled names. */
	autofree char *stem = xstrndup(symbol, strcspn(symbol, ".@"));

	if (is_mangled(stem))
		return demangle(stem);
	return dwarf_index_defines(index, stem) ? take(stem) : NULL;
}

bool is_folded(struct binary *binary, struct dwarf_index *index, uint64_t start,
	       enum language language)
{
	const char *names[MAX_NAMES];
	size_t count = binary_names_at(binary, start, names, MAX_NAMES);
	autofree char *first = NULL;

	for (size_t i = 0; count > 1 && language != LANGUAGE_GO && i < count; i++) {
		autofree char *function = function_of(index, names[i], language);

		if (first && function && strcmp(first, function) != 0)
			return true;
		first = first ?: take(function);
	}
	return false;
}
