#include "profile/filter.h"

#include <string.h>

#include "base/cpulist.h"
#include "base/sort.h"
#include "base/text.h"
#include "profile/merge.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"

struct sieve {
	struct profile *profile;
	const struct profile_filter *filter;
	struct cpulist cpus;
	bool *tasks;	     /* by id: it passes */
	bool *kept, *sifted; /* by code id: some access of it stayed, or went */
};

bool is_in_cgroup(const char *path, const char *cgroup)
{
	if (starts_with(cgroup, CGROUP_MOUNT))
		cgroup += strlen(CGROUP_MOUNT);
	cgroup += strspn(cgroup, "/");
	path += strspn(path, "/");

	size_t length = strlen(cgroup);

	while (length && cgroup[length - 1] == '/')
		length--;
	return !length ||
	       (!strncmp(path, cgroup, length) && (!path[length] || path[length] == '/'));
}

static bool task_passes(const struct sieve *sieve, const struct task *task)
{
	const struct profile_filter *filter = sieve->filter;
	pid_t pid = task->pid;

	if (filter->pid_count &&
	    !bsearch(&pid, filter->pids, filter->pid_count, sizeof(pid), compare_int))
		return false;
	return !filter->cgroup ||
	       is_in_cgroup(profile_text(sieve->profile, task->cgroup), filter->cgroup);
}

static bool code_passes(const struct sieve *sieve, uint32_t code)
{
	const struct profile_filter *filter = sieve->filter;

	return sieve->profile->codes.rows[code].kernel ? !filter->exclude_kernel
						       : !filter->exclude_user;
}

static bool passes(const struct sieve *sieve, uint32_t task, uint32_t code)
{
	return sieve->tasks[task] && code_passes(sieve, code);
}

static void deduct(uint64_t *total, uint64_t part)
{
	*total -= MIN(*total, part);
}

static bool keep_access(struct sieve *sieve, const void *row)
{
	const struct access *access = row;
	bool keep = passes(sieve, access->task, access->code) &&
		    (!sieve->filter->cpus || cpulist_has(&sieve->cpus, access->cpu));

	(keep ? sieve->kept : sieve->sifted)[access->code] = true;
	return keep;
}

/* A site does not know its tasks, so it goes with the accesses of its code. */
static bool keep_site(struct sieve *sieve, const void *row)
{
	const struct site *site = row;

	return code_passes(sieve, site->code) &&
	       (sieve->kept[site->code] || !sieve->sifted[site->code]);
}

static bool keep_hit(struct sieve *sieve, const void *row)
{
	const struct hit *hit = row;
	struct event *event = &sieve->profile->events.rows[hit->event];

	if (passes(sieve, hit->task, hit->code))
		return true;
	deduct(&event->samples, hit->samples);
	deduct(&event->period, hit->period);
	return false;
}

static bool keep_branch(struct sieve *sieve, const void *row)
{
	const struct branch *branch = row;

	if (passes(sieve, branch->task, branch->to))
		return true;
	deduct(&sieve->profile->info.branches, branch->count);
	deduct(&sieve->profile->info.mispredicted, branch->mispredicted);
	return false;
}

static bool keep_path(struct sieve *sieve, const void *row)
{
	const struct path *path = row;

	return passes(sieve, path->task, path->code);
}

/* Only for tables that no other refers to. Returns whether a row went. */
static bool sift(struct sieve *sieve, struct table *table,
		 bool (*keep)(struct sieve *sieve, const void *row))
{
	cleanup(table_deinit) struct table all = *table;

	table_init(table, all.row_size, all.key_size);
	table_for_each(id, &all)
		if (keep(sieve, table_row(&all, id)))
			table_intern(table, table_row(&all, id));
	return table->count < all.count;
}

bool profile_filter(struct profile *profile, const struct profile_filter *filter)
{
	if (!filter->pid_count && !filter->cpus && !filter->cgroup && !filter->exclude_user &&
	    !filter->exclude_kernel)
		return false;

	autofree bool *tasks = xcalloc(profile->tasks.count + 1, sizeof(bool));
	autofree bool *kept = xcalloc(profile->codes.count + 1, sizeof(bool));
	autofree bool *sifted = xcalloc(profile->codes.count + 1, sizeof(bool));
	struct sieve sieve = { profile, filter, .tasks = tasks, .kept = kept, .sifted = sifted };

	cpulist_parse(&sieve.cpus, filter->cpus ?: "");
	for (uint32_t id = 0; id <= profile->tasks.count; id++)
		tasks[id] = task_passes(&sieve, &profile->tasks.rows[id]);

	bool changed = sift(&sieve, &profile->accesses.table, keep_access);

	changed |= sift(&sieve, &profile->sites.table, keep_site);
	changed |= sift(&sieve, &profile->hits.table, keep_hit);
	changed |= sift(&sieve, &profile->branches.table, keep_branch);
	changed |= sift(&sieve, &profile->paths.table, keep_path);
	if (!changed)
		return false;
	profile_prune(profile, UINT32_MAX);
	if (profile->info.contents & CONTENT_CACHELINES)
		profile_add_caveat(
			profile, "filtered", false,
			"This saved profile was filtered by row. Its sample totals, and the counts of its sites, still cover all that was recorded.");
	return true;
}
