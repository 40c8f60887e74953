/* The history of each process's mappings. rows.c turns addresses into rows. */
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/pid.h"
#include "base/pid_table.h"
#include "base/sort.h"
#include "base/text.h"
#include "symbols/machine/machine_private.h"
#include "symbols/proc/procmaps.h"

/* One change to a process. /proc is opened only if a file has to be captured. */
struct process_change {
	struct machine *machine;
	struct process *process;
	uint64_t time;
	bool scanned; /* it was found at `time`, not made then */
	bool visited;
	int proc_fd;
};

struct machine *machine_create(const struct machine_options *options)
{
	struct machine *machine = xcalloc(1, sizeof(*machine));

	machine->live = options->live;
	machine->period = 1;
	search_init(&machine->search, options->symfs, options->debuginfod);
	images_init(&machine->images, &machine->search);
	kernel_init(&machine->kernel, options->live, options->vmlinux, &machine->images);
	table_init(&machine->dso_images.table, sizeof(struct dso_image), sizeof(uint64_t));
	profile_init(&machine->name_cache);
	return machine;
}

static void process_destroy(struct machine *machine, struct process *process)
{
	HASH_DEL(machine->processes, process);
	vec_for_each(version, &process->versions)
		space_release(version->space);
	vec_free(&process->versions);
	origin_deinit(&process->origin);
	free(process->dump.path);
	free(process);
}

void machine_destroy(struct machine *machine)
{
	if (!machine)
		return;
	derived_drop(&machine->resident);
	while (machine->processes)
		process_destroy(machine, machine->processes);
	machine->period++;
	machine_next_period(machine);
	profile_deinit(&machine->name_cache);
	table_deinit(&machine->dso_images.table);
	kernel_deinit(&machine->kernel);
	query_stop_workers(true);
	search_deinit(&machine->search);
	free(machine);
}

struct process *machine_process(struct machine *machine, uint32_t pid)
{
	struct process *process = pid_table_get(machine->processes, pid);

	if (!process->versions.count)
		vec_push(&process->versions,
			 (struct version){ .address_space = ++machine->address_spaces });
	return process;
}

static struct version *present(const struct process *process)
{
	return &process->versions.items[process->versions.count - 1];
}

struct version *process_version(const struct process *process, uint64_t time)
{
	struct version *all = process->versions.items;

	if (present(process)->time <= time)
		return present(process);
	return all + partition_point(i, process->versions.count - 1, all[i + 1].time <= time);
}

/* Keeps the present state as history, so that it can be changed from `time` on. */
static struct version *begin_version(struct process *process, uint64_t time)
{
	struct version next = *present(process);

	if (time <= next.time)
		return present(process);
	next.time = time;
	next.space = space_copy(next.space);
	return vec_push(&process->versions, next);
}

static void begin_address_space(struct machine *machine, struct process *process, uint64_t time,
				struct space *space)
{
	struct version *version = begin_version(process, time);

	space_release(version->space);
	version->space = space;
	version->address_space = ++machine->address_spaces;
	process->exited = false;
}

void machine_fork(struct machine *machine, uint32_t pid, uint32_t parent, uint64_t time)
{
	if (pid == parent)
		return;

	struct process *from = pid_table_find(machine->processes, parent),
		       *child = machine_process(machine, pid);

	begin_address_space(machine, child, time,
			    from ? space_copy(process_version(from, time)->space) : NULL);
	origin_copy(&child->origin, from ? &from->origin : &(struct origin){});
	child->origin.inner_pid = 0;
}

void machine_exec(struct machine *machine, uint32_t pid, uint64_t time)
{
	begin_address_space(machine, machine_process(machine, pid), time, NULL);
}

/* The mappings stay, for the samples that are taken while the process is torn down. */
void machine_exit(struct machine *machine, uint32_t pid, uint64_t time)
{
	struct process *process = pid_table_find(machine->processes, pid);

	if (process) {
		process->exited = true;
		process->exit_time = time;
	}
}

int process_visit(struct machine *machine, struct process *process)
{
	int fd = machine->live ? proc_open(process->pid) : -ESRCH;

	if (fd >= 0 && !origin_read(&process->origin, &machine->roots, fd)) {
		close(fd);
		return -EACCES;
	}
	return fd;
}

static int change_proc_fd(struct process_change *change)
{
	if (!change->visited)
		change->proc_fd = process_visit(change->machine, change->process);
	change->visited = true;
	return change->proc_fd;
}

/* Shared anonymous memory has a path, but it leads to no file. */
static bool is_file(const struct mapping *mapping)
{
	const char *path = mapping->path;

	return path[0] == '/' && !starts_with(path, "//anon") && !starts_with(path, "/dev/zero") &&
	       !starts_with(path, "/anon_hugepage") && !starts_with(path, "/SYSV");
}

static void note_jit_dump(struct process *process, const struct mapping *mapping)
{
	if (fnmatch("*/jit-[0-9]*.dump", mapping->path, 0))
		return;
	free(process->dump.path);
	process->dump = (struct jit_dump_file){ xstrdup(mapping->path), mapping->inode };
	process->dump_address_space = present(process)->address_space;
}

static struct image *image_for(struct process_change *change, const struct mapping *mapping)
{
	struct machine *machine = change->machine;
	bool runs = mapping->prot & PROT_EXEC;
	struct image *image;

	if (change->process->pid == KERNEL_PID)
		return NULL;
	/* A vDSO in the first 4 GB is a 32-bit process's, and unlike ours. */
	if (!strcmp(mapping->path, "[vdso]") && mapping->start > UINT32_MAX) {
		image = image_get(&machine->images, mapping, DSO_VDSO);
		image->mapped_here =
			machine->live || (!mapping->build_id_size && machine->kernel.recorded_here);
		return image;
	}
	if (!is_file(mapping)) {
		/* It may be JIT code, whose map is in this process's /tmp. */
		if (runs && !change->process->origin.inner_pid)
			change_proc_fd(change);
		return NULL;
	}
	image = image_get(&machine->images, mapping, DSO_FILE);
	image->mapped_here = machine->live;
	if (runs) {
		image->code_size = mapping->end - mapping->start;
		note_jit_dump(change->process, mapping);
	}
	if (runs && machine->live && !image->captured)
		image_capture(image, mapping, change->scanned ? 0 : change->time,
			      change_proc_fd(change), &change->process->origin);
	return image;
}

static bool is_anonymous(const char *path)
{
	return !path[0] || !strcmp(path, "//anon");
}

/* Whether an address means the same in both, as after mprotect() or when a heap grows. */
static bool means_the_same(const struct mapping *old, const struct mapping *new)
{
	if (old->shared != new->shared || old->inode != new->inode)
		return false;
	if (is_anonymous(old->path) && is_anonymous(new->path))
		return true;
	return !strcmp(old->path, new->path) &&
	       (new->path[0] == '[' || old->start - old->offset == new->start - new->offset);
}

static void add_mapping(struct process_change *change, const struct mapping *mapping)
{
	struct image *image = image_for(change, mapping);
	struct version *version = present(change->process);
	uint64_t since = change->scanned ? 0 : change->time;
	bool displaces = false, known = false;

	for (const struct region *old = space_above(version->space, mapping->start);
	     old && old->mapping.start < mapping->end && !displaces;
	     old = space_above(version->space, old->mapping.end)) {
		displaces = old->image != image || !means_the_same(&old->mapping, mapping);
		known = !displaces && old->mapping.start == mapping->start &&
			old->mapping.end == mapping->end && old->mapping.prot == mapping->prot;
		since = MIN(since, old->since);
	}
	if (displaces) {
		version = begin_version(change->process, change->time);
		since = change->time;
	}
	if (!known)
		space_map(&version->space, mapping, since, image);
	image_release(image);
}

void machine_mmap(struct machine *machine, uint32_t pid, uint64_t time,
		  const struct mapping *mapping)
{
	struct process_change change = { machine, machine_process(machine, pid), time,
					 .proc_fd = -1 };
	struct mapping named = *mapping;

	named.path = mapping->path ?: "";
	if (pid == KERNEL_PID)
		kernel_mapped(&machine->kernel, &named);
	if (named.start < named.end)
		add_mapping(&change, &named);
	close_indirect(&change.proc_fd);
}

/* The kernel sends no record of an munmap(), so only a scan can tell. */
static void clear_gap(struct process_change *change, uint64_t start, uint64_t end)
{
	const struct region *region = space_above(present(change->process)->space, start);

	if (start < end && region && region->mapping.start < end)
		space_unmap(&begin_version(change->process, change->time)->space, start, end);
}

int machine_scan(struct machine *machine, uint32_t pid, uint64_t time)
{
	autoclose int proc_fd = proc_open(pid);
	int fd = proc_fd < 0 ? -1 : openat(proc_fd, "maps", O_RDONLY | O_CLOEXEC);
	autofclose FILE *maps = fd < 0 ? NULL : fdopen(fd, "r");

	if (!maps)
		return proc_fd < 0 ? proc_fd : -errno;

	struct process_change change = {
		machine, machine_process(machine, pid), time, .scanned = true, .visited = true,
		proc_fd
	};
	autofree char *line = NULL;
	struct mapping mapping;
	size_t capacity = 0;
	uint64_t end = 0;

	origin_read(&change.process->origin, &machine->roots, proc_fd);
	while (getline(&line, &capacity, maps) > 0) {
		if (!procmaps_parse(line, &mapping))
			continue;
		clear_gap(&change, end, mapping.start);
		add_mapping(&change, &mapping);
		end = mapping.end;
	}
	return ferror(maps) ? -errno : 0;
}

static bool still_runs(const struct machine *machine, const struct process *process)
{
	return machine->live && pid_exists((pid_t)process->pid);
}

static void forget_versions(struct process *process, uint64_t time)
{
	struct version *versions = process->versions.items;
	size_t ended = process_version(process, time) - versions;

	for (size_t i = 0; i < ended; i++)
		space_release(versions[i].space);
	process->versions.count -= ended;
	memmove(versions, versions + ended, process->versions.count * sizeof(*versions));
}

void machine_forget(struct machine *machine, uint64_t time)
{
	struct process *process, *next;

	HASH_ITER(hh, machine->processes, process, next) {
		/* The record of an exit may be that of the first thread alone. */
		if (process->exited && process->exit_time < time && !still_runs(machine, process))
			process_destroy(machine, process);
		else
			forget_versions(process, time);
	}
	images_trim(&machine->images);
}

void machine_expire(struct machine *machine, uint64_t time)
{
	machine_forget(machine, time);
	/* That record can also be lost. Such a process goes next time, after its last samples. */
	for (struct process *process = machine->processes; process; process = process->hh.next)
		if (machine->live && !process->exited && process->pid != KERNEL_PID &&
		    !still_runs(machine, process))
			machine_exit(machine, process->pid, now_ns());
	machine_next_period(machine);
	kernel_expire(&machine->kernel);
	/* The tables of a large file take too long to read again, with sampling waiting. */
	if (!machine->resident.state)
		query_stop_workers(false);
}

const struct region *process_region(const struct process *process, uint64_t time, uint64_t address,
				    const struct space **space)
{
	const struct version *then = process_version(process, time), *now = present(process);
	const struct region *region = space_find(then->space, address);

	*space = then->space;
	/* A later scan may have found what was there all along. */
	if (!region && then != now && then->address_space == now->address_space) {
		*space = now->space;
		region = space_find(now->space, address);
	}
	return region && region->since <= time ? region : NULL;
}

const struct mapping *machine_find(struct machine *machine, uint32_t pid, uint64_t time,
				   uint64_t address)
{
	const struct process *process = pid_table_find(machine->processes, pid);
	const struct space *space;
	const struct region *region =
		process ? process_region(process, time, address, &space) : NULL;

	return region ? &region->mapping : NULL;
}

uint64_t mapping_object(const struct mapping *mapping)
{
	/* System V segments count their own inodes, on the device of other shared memory. */
	uint64_t facts[] = { mapping->major, mapping->minor, mapping->inode,
			     starts_with(mapping->path, "/SYSV") };
	uint64_t object = stable_hash(0, facts, sizeof(facts));

	if (!mapping->inode && !mapping->major && !mapping->minor)
		object = stable_hash(object, mapping->path, strlen(mapping->path));
	return object ?: 1;
}
