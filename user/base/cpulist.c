#include "base/cpulist.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/sentence.h"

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

void cpulist_add_text(struct cpulist *list, const char *text)
{
	struct cpulist listed;

	if (text && cpulist_parse(&listed, text))
		cpulist_add(list, &listed);
}

char *cpulist_text(const struct cpulist *list)
{
	struct sentence text = {};

	for (uint32_t first = 0, last; first < MAX_CPUS; first = last + 1) {
		last = first;
		if (!cpulist_has(list, first))
			continue;
		while (cpulist_has(list, last + 1))
			last++;
		sentence_add(&text, "%s%u", text.length ? "," : "", first);
		if (last > first)
			sentence_add(&text, "-%u", last);
	}
	return sentence_finish(&text);
}
