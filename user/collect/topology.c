#include "collect/topology.h"

#include <dirent.h>
#include <string.h>

#include "base/alloc.h"
#include "base/file.h"

#define CPUS "/sys/devices/system/cpu"

static void read_list(struct cpulist *list, const char *name)
{
	autofree char *text = file_text(CPUS "/%s", name);

	if (!cpulist_parse(list, text ?: "0"))
		cpulist_parse(list, "0");
}

unsigned int possible_cpus(void)
{
	unsigned int count = MAX_CPUS;
	struct cpulist list;

	read_list(&list, "possible");
	while (count > 1 && !cpulist_has(&list, count - 1))
		count--;
	return count;
}

void online_cpus(struct cpulist *list)
{
	read_list(list, "online");
}

uint32_t cpu_core(uint32_t cpu)
{
	autofree char *text = file_text(CPUS "/cpu%u/topology/thread_siblings_list", cpu);

	return text ? strtoul(text, NULL, 10) : cpu;
}

uint32_t cpu_node(uint32_t cpu)
{
	autofree char *path = xasprintf(CPUS "/cpu%u", cpu);
	DIR *folder = opendir(path);
	uint32_t node = 0;

	if (!folder)
		return 0;
	for (struct dirent *entry; (entry = readdir(folder));)
		if (!strncmp(entry->d_name, "node", 4))
			node = strtoul(entry->d_name + 4, NULL, 10);
	closedir(folder);
	return node;
}
