#include "report/shorten.h"

#include <stdbool.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

#define GAP ".."
#define GAP_WIDTH (sizeof(GAP) - 1)
#define DEEPEST_KEPT 3

/* Whether the bracket at `at` belongs to "operator<<", "operator->" or "->". */
static bool is_operator(const char *name, const char *at)
{
	static const char word[] = "operator";
	const size_t length = sizeof(word) - 1;

	if (*at == '>' && at > name && at[-1] == '-')
		return true;
	for (int i = 0; i < 2 && at > name && strchr("<=>", at[-1]); i++)
		at--;
	return (size_t)(at - name) >= length && !memcmp(at - length, word, length);
}

/* Whether a list of arguments opens here. "(struct s).x" and "<T as U>::f" are not such lists. */
static bool opens_list(const char *name, const char *at, unsigned int depth)
{
	if ((*at != '<' && *at != '(') || (*at == '<' && is_operator(name, at)))
		return false;
	/* A space keeps the arguments of "operator<< <char>" apart from its name. */
	if (at - name >= 2 && !strncmp(at - 2, "< <", 3))
		return true;
	return depth || (at > name && !strchr(" .:*&", at[-1]));
}

static bool closes_list(const char *name, const char *at)
{
	return *at == ')' || (*at == '>' && !is_operator(name, at));
}

/* Empties each list that lies inside `kept` others. */
static char *fold_lists(const char *name, unsigned int kept)
{
	char *copy = xcalloc(strlen(name) + 1, GAP_WIDTH), *end = copy;
	unsigned int depth = 0;
	bool folded = false;

	for (const char *at = name; *at; at++) {
		if (depth && closes_list(name, at))
			depth--;
		if (depth <= kept)
			*end++ = *at;
		else if (!folded)
			end = stpcpy(end, GAP);
		folded = depth > kept;
		depth += opens_list(name, at, depth);
	}
	return copy;
}

/* Just past the bracket that closes the list at `at`. */
static const char *skip_list(const char *name, const char *at)
{
	unsigned int depth = 0;

	do {
		depth -= depth && closes_list(name, at);
		depth += opens_list(name, at, depth);
	} while (*++at && depth);
	return at;
}

char *bare_function_name(const char *name)
{
	static const char call[] = "operator()";
	char *bare = xstrdup(name), *end = bare, *word = bare;
	unsigned int nesting = 0; /* in brackets that are no list, as of "{lambda#1}" */
	bool in_operator = false;

	for (const char *at = name; *at;) {
		if (!strncmp(at, call, strlen(call))) {
			end = stpcpy(end, call);
			at += strlen(call);
		} else if (!opens_list(name, at, 0)) {
			in_operator |= !strncmp(at, "operator", strlen("operator"));
			nesting += *at == '(' || *at == '{' || (*at == '<' && !in_operator);
			nesting -= nesting && (*at == '}' || closes_list(name, at));
			*end++ = *at++;
			word = end[-1] == ' ' && !nesting && !in_operator ? end : word;
		} else if (*at == '<' || nesting) {
			at = skip_list(name, at);
		} else {
			/* Only the name of a template starts with the type that it returns. */
			if (at[-1] == '>')
				end = (char *)memmove(bare, word, end - word) + (end - word);
			word = bare;
			at = skip_list(name, at);
			/* "const" and the like. */
			at = strstr(at, "::") ?: strchr(at, '\0');
		}
	}
	end -= end > bare && end[-1] == ' ';
	*end = '\0';
	return bare;
}

/* The longest end of `text` that fits. */
static const char *tail_fit(const char *text, size_t columns)
{
	size_t width = text_width(text);

	if (width <= columns)
		return text;
	text += text_fit(text, width - columns);
	/* A wide character may straddle the cut. */
	return text_width(text) > columns ? text + text_fit(text, 2) : text;
}

char *shorten_name(const char *name, size_t columns)
{
	autofree char *folded = xstrdup(name);

	for (int kept = DEEPEST_KEPT; kept >= 0 && text_width(folded) > columns; kept--) {
		free(folded);
		folded = fold_lists(name, kept);
	}
	if (text_width(folded) <= columns)
		return take(folded);
	if (columns <= GAP_WIDTH)
		return xstrndup(GAP, columns);

	size_t room = columns - GAP_WIDTH;
	const char *scope = strstr(tail_fit(folded, columns), "::");

	if (scope && scope[2])
		return xasprintf(GAP "%s", scope + 2);
	return xasprintf("%.*s" GAP "%s", (int)text_fit(folded, room / 2), folded,
			 tail_fit(folded, room - room / 2));
}
