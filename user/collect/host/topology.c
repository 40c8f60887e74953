#include "collect/host/topology.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/diag.h"
#include "base/file.h"

#define CPUS "/sys/devices/system/cpu"

static bool read_list(struct cpulist *list, const char *name)
{
	autofree char *text = file_text(CPUS "/%s", name);

	if (text && cpulist_parse(list, text))
		return true;
	*list = (struct cpulist){ .words = { 1 } };
	return false;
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

bool online_cpus(struct cpulist *list)
{
	return read_list(list, "online");
}

uint32_t cpu_core(uint32_t cpu)
{
	autofree char *text = file_text(CPUS "/cpu%u/topology/thread_siblings_list", cpu);

	return text ? strtoul(text, NULL, 10) : cpu;
}

static uint32_t cpu_node(uint32_t cpu)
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

/* The kernel makes this folder anew each time, and never reuses the number of its inode. */
static uint64_t cpu_stint(uint32_t cpu)
{
	autofree char *path = xasprintf(CPUS "/cpu%u/topology", cpu);
	struct stat folder;

	return stat(path, &folder) ? 0 : folder.st_ino;
}

int cpu_watch_init(struct cpu_watch *watch)
{
	struct cpu_change all;

	*watch = (struct cpu_watch){ .count = possible_cpus() };
	watch->cpus = xcalloc(watch->count, sizeof(*watch->cpus));
	if (cpu_watch_update(watch, &(struct cpulist){}, &all))
		return 0;
	return fail("cannot read " CPUS "/online: %m. %s",
		    errno == EMFILE ? "Raise the limit with `ulimit -n`." : "Mount sysfs on /sys.");
}

void cpu_watch_deinit(struct cpu_watch *watch)
{
	free(take(watch->cpus));
}

bool cpu_watch_update(struct cpu_watch *watch, const struct cpulist *spared,
		      struct cpu_change *change)
{
	struct cpulist listed, online = {};

	*change = (struct cpu_change){};
	if (!online_cpus(&listed))
		return false;
	cpulist_remove(&listed, spared);
	for (uint32_t cpu = 0; cpu < watch->count; cpu++) {
		struct watched_cpu *last = &watch->cpus[cpu];
		bool was = cpulist_has(&watch->online, cpu), is = cpulist_has(&listed, cpu);
		uint64_t stint = is ? cpu_stint(cpu) : 0, bit = 1ULL << cpu % 64;

		/* It has gone since the list was read. */
		is &= stint || !last->stint;
		if (is)
			online.words[cpu / 64] |= bit;
		if (was == is && stint == last->stint)
			continue;
		if (was)
			change->gone.words[cpu / 64] |= bit;
		if (is) {
			change->come.words[cpu / 64] |= bit;
			*last = (struct watched_cpu){ .seen = true, .node = cpu_node(cpu) };
		}
		last->stint = stint;
	}
	watch->online = online;
	return cpulist_count(&change->gone) || cpulist_count(&change->come);
}
