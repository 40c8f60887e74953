#include "base/cpulist.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define SPACES " \t\r\n"

static bool parse_cpu(const char **text, unsigned long *cpu)
{
	char *end;

	*text += strspn(*text, SPACES);
	if (!isdigit((unsigned char)**text))
		return false;
	*cpu = strtoul(*text, &end, 10);
	*text = end + strspn(end, SPACES);
	return *cpu < MAX_CPUS;
}

bool cpulist_parse(struct cpulist *list, const char *text)
{
	memset(list, 0, sizeof(*list));
	while (text[strspn(text, SPACES)]) {
		unsigned long first, last;

		if (!parse_cpu(&text, &first))
			return false;
		last = first;
		if (*text == '-') {
			text++;
			if (!parse_cpu(&text, &last) || last < first)
				return false;
		}
		for (unsigned long cpu = first; cpu <= last; cpu++)
			list->words[cpu / 64] |= 1ULL << cpu % 64;
		text += *text == ',';
	}
	return true;
}
