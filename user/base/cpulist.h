/* Sets of CPUs, written as the kernel writes them: "0,2-5". */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MAX_CPUS 8192

struct cpulist {
	uint64_t words[MAX_CPUS / 64];
};

/* False, silently, if the text is not such a list. Spaces are allowed; "" is the empty set. */
bool cpulist_parse(struct cpulist *list, const char *text);

/* Adds the CPUs of such a list. Anything else, NULL too, adds none. */
void cpulist_add_text(struct cpulist *list, const char *text);

/* The caller frees it. */
char *cpulist_text(const struct cpulist *list);

static inline void cpulist_add(struct cpulist *list, const struct cpulist *other)
{
	for (unsigned int i = 0; i < MAX_CPUS / 64; i++)
		list->words[i] |= other->words[i];
}

static inline void cpulist_remove(struct cpulist *list, const struct cpulist *other)
{
	for (unsigned int i = 0; i < MAX_CPUS / 64; i++)
		list->words[i] &= ~other->words[i];
}

static inline bool cpulist_has(const struct cpulist *list, uint32_t cpu)
{
	return cpu < MAX_CPUS && list->words[cpu / 64] >> cpu % 64 & 1;
}

static inline unsigned int cpulist_count(const struct cpulist *list)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < MAX_CPUS / 64; i++)
		count += __builtin_popcountll(list->words[i]);
	return count;
}
