#include "perfdata/threads.h"

#include <sys/mman.h>

#include "profile/container.h"

#define PAGE_BITS 12
#define PAGE_CACHE_BITS 13
#define CODE_CACHE_BITS 16
#define KERNEL_NAME "[kernel.kallsyms]"

static uint32_t tick(struct threads *threads)
{
	return ++threads->clock;
}

static void restart(struct threads *threads, struct file_process *process)
{
	process->started = process->changed = process->code_changed = tick(threads);
	process->span.size = 0;
}

static struct file_process *process_of(struct threads *threads, uint32_t pid)
{
	struct file_process *process = table_get(&threads->processes, .pid = pid);

	if (!process->started)
		restart(threads, process);
	return process;
}

void threads_init(struct threads *threads, struct machine *machine, struct profile *profile,
		  const struct recorded_host *host)
{
	*threads = (struct threads){
		.machine = machine,
		.profile = profile,
		.host = host,
		.pages = xcalloc(1 << PAGE_CACHE_BITS, sizeof(*threads->pages)),
		.codes = xcalloc(1 << CODE_CACHE_BITS, sizeof(*threads->codes)),
	};
	table_init(&threads->processes.table, sizeof(struct file_process),
		   offsetof(struct file_process, started));
	table_init(&threads->all.table, sizeof(struct file_thread),
		   offsetof(struct file_thread, process));
	table_init(&threads->cgroups.table, sizeof(struct cgroup), offsetof(struct cgroup, path));
	table_init(&threads->rules.table, sizeof(struct cached_rule),
		   offsetof(struct cached_rule, rule));
	process_of(threads, KERNEL_PID);
}

void threads_deinit(struct threads *threads)
{
	table_deinit(&threads->processes.table);
	table_deinit(&threads->all.table);
	table_deinit(&threads->cgroups.table);
	table_deinit(&threads->rules.table);
	free(threads->pages);
	free(threads->codes);
}

static const struct file_thread *find_thread(const struct threads *threads, uint32_t pid,
					     uint32_t tid)
{
	const uint32_t key[] = { pid, tid };

	return &threads->all.rows[table_find(&threads->all.table, key)];
}

struct file_thread *threads_look_up(struct threads *threads, uint32_t pid, uint32_t tid)
{
	uint32_t row = table_id(&threads->all, .pid = pid, .tid = tid);
	struct file_thread *thread = &threads->all.rows[row];

	threads->recent[tid % RECENT_THREADS] = row;
	if (!thread->process) {
		const struct file_process *process = process_of(threads, pid);

		thread->process = process - threads->processes.rows;
		thread->comm = pid ? find_thread(threads, pid, pid)->comm
				   : profile_string(threads->profile, "swapper");
	}
	return thread;
}

string_id threads_cgroup_path(const struct threads *threads, uint64_t cgroup)
{
	return threads->cgroups.rows[table_find(&threads->cgroups.table, &cgroup)].path;
}

void threads_look_up_task(struct threads *threads, struct file_thread *thread, uint64_t cgroup)
{
	string_id path = threads_cgroup_path(threads, cgroup);

	thread->cgroup = cgroup;
	thread->task = table_id(&threads->profile->tasks, .pid = thread->pid, .tid = thread->tid,
				.comm = thread->comm, .cgroup = path,
				.container = container_short_id(threads->profile, path));
}

static void rename_thread(struct threads *threads, uint32_t pid, uint32_t tid, string_id comm)
{
	struct file_thread *thread = threads_get(threads, pid, tid);

	thread->comm = comm;
	thread->task = 0;
}

static bool follow_comm(struct threads *threads, struct reader body, uint16_t misc)
{
	uint32_t pid = read_u32(&body);
	uint32_t tid = read_u32(&body);
	const char *comm = read_string(&body);

	if (body.overrun)
		return false;
	rename_thread(threads, pid, tid, profile_string(threads->profile, comm));
	if (misc & PERF_RECORD_MISC_COMM_EXEC && pid != KERNEL_PID) {
		restart(threads, process_of(threads, pid));
		machine_exec(threads->machine, pid, threads->clock);
	}
	return true;
}

static bool follow_fork(struct threads *threads, struct reader body, uint16_t misc)
{
	uint32_t pid = read_u32(&body);
	uint32_t parent_pid = read_u32(&body);
	uint32_t tid = read_u32(&body);
	uint32_t parent_tid = read_u32(&body);

	if (body.overrun)
		return false;
	rename_thread(threads, pid, tid, find_thread(threads, parent_pid, parent_tid)->comm);
	if (pid == parent_pid || pid != tid || pid == KERNEL_PID || parent_pid == KERNEL_PID)
		return true;
	restart(threads, process_of(threads, pid));
	/* perf sets this flag on a process that already ran, and lists its own mappings next. */
	if (misc & PERF_RECORD_MISC_FORK_EXEC)
		machine_exec(threads->machine, pid, threads->clock);
	else
		machine_fork(threads->machine, pid, parent_pid, threads->clock);
	return true;
}

static bool follow_cgroup(struct threads *threads, struct reader body)
{
	uint64_t id = read_u64(&body);
	string_id path = profile_string(threads->profile, read_string(&body));

	table_get(&threads->cgroups, .id = id)->path = path;
	return !body.overrun;
}

static void read_file_identity(struct mapping *mapping, struct reader *body, uint16_t misc)
{
	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		uint8_t size = read_u32(body);
		const void *bytes = read_bytes(body, BUILD_ID_BYTES);

		if (bytes) {
			mapping->build_id_size = MIN(size, BUILD_ID_BYTES);
			memcpy(mapping->build_id, bytes, BUILD_ID_BYTES);
		}
		return;
	}
	mapping->major = read_u32(body);
	mapping->minor = read_u32(body);
	mapping->inode = read_u64(body);
	mapping->generation = read_u64(body);
}

static bool read_mapping(struct mapping *mapping, struct reader *body,
			 const struct perf_event_header *header)
{
	uint64_t start = read_u64(body);
	uint64_t size = read_u64(body);

	*mapping = (struct mapping){
		.start = start,
		.end = start + MIN(size, UINT64_MAX - start),
		.offset = read_u64(body),
		.prot = PROT_READ |
			(header->misc & PERF_RECORD_MISC_MMAP_DATA ? PROT_WRITE : PROT_EXEC),
	};
	if (header->type == PERF_RECORD_MMAP2) {
		read_file_identity(mapping, body, header->misc);

		uint32_t prot = read_u32(body);

		mapping->prot = prot ?: mapping->prot; /* perf leaves it out for the kernel */
		mapping->shared = read_u32(body) & MAP_SHARED;
	}
	mapping->path = read_string(body);
	return !body->overrun;
}

static void add_build_id(const struct threads *threads, struct mapping *mapping)
{
	bool is_kernel = !strncmp(mapping->path, KERNEL_NAME, strlen(KERNEL_NAME));
	const struct file_build_id *id =
		host_build_id(threads->host, is_kernel ? KERNEL_NAME : mapping->path);

	if (id && !mapping->build_id_size) {
		mapping->build_id_size = id->size;
		memcpy(mapping->build_id, id->bytes, BUILD_ID_BYTES);
	}
}

static bool follow_mmap(struct threads *threads, const struct record *record)
{
	unsigned int mode = record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct reader body = record->body;
	uint32_t pid = read_u64(&body); /* the thread, in the upper half, does not matter */
	struct mapping mapping;

	if (!read_mapping(&mapping, &body, &record->header))
		return false;
	if (mode == PERF_RECORD_MISC_KERNEL) {
		pid = KERNEL_PID;
		/* Old perfs give the kernel a start that means nothing, and its address as the
		 * offset. */
		if (!is_kernel_address(threads->host->arch, mapping.start) &&
		    is_kernel_address(threads->host->arch, mapping.offset))
			mapping.start = mapping.offset;
	}
	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mapping.start >= mapping.end)
		return true;
	add_build_id(threads, &mapping);
	/* By now even a pipe has described its host. */
	if (!take_or(threads->has_mappings, true))
		machine_recorded_on(threads->machine, threads->host->name, threads->host->release);

	struct file_process *process = process_of(threads, pid);

	process->changed = tick(threads);
	process->span.size = 0;
	if (mapping.prot & PROT_EXEC)
		process->code_changed = process->changed;
	machine_mmap(threads->machine, pid, threads->clock, &mapping);
	return true;
}

/* An exit changes nothing: the last samples of a process can follow it, and a fork starts anew. */
bool threads_follow(struct threads *threads, const struct record *record)
{
	switch (record->header.type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return follow_mmap(threads, record);
	case PERF_RECORD_COMM:
		return follow_comm(threads, record->body, record->header.misc);
	case PERF_RECORD_FORK:
		return follow_fork(threads, record->body, record->header.misc);
	case PERF_RECORD_CGROUP:
		return follow_cgroup(threads, record->body);
	default:
		return true;
	}
}

const struct cached_page *threads_page(struct threads *threads, const struct file_thread *thread,
				       uint64_t address)
{
	const struct file_process *owner = threads_owner(threads, thread, address);
	uint64_t number = address >> PAGE_BITS;
	struct cached_page *page =
		&threads->pages[cache_slot(number, owner->changed, PAGE_CACHE_BITS)];

	if (page->number == number && page->changed == owner->changed)
		return page;

	const struct mapping *mapping =
		machine_find(threads->machine, owner->pid, threads->clock, address);

	*page = (struct cached_page){
		.number = number,
		.object = owner->started,
		.changed = owner->changed,
		.is_mapped = mapping,
		.is_executable = mapping && mapping->prot & PROT_EXEC,
	};
	if (mapping && mapping->shared) {
		page->object = mapping_object(mapping);
		page->shift = mapping->offset - mapping->start;
	}
	return page;
}

/* Starts an address's code row. The machine is asked only on leaving the last span. */
static void start_code(struct threads *threads, const struct file_thread *thread, uint64_t ip,
		       struct code *row)
{
	const struct file_process *owner = threads_owner(threads, thread, ip);
	struct code_span *span = &threads->processes.rows[owner - threads->processes.rows].span;

	if (ip - span->start >= span->size) {
		uint32_t id = machine_code(threads->machine, threads->profile, thread->pid,
					   threads->clock, ip);
		const struct code *code = &threads->profile->codes.rows[id];
		const struct mapping *mapping =
			code->kernel
				? NULL
				: machine_find(threads->machine, owner->pid, threads->clock, ip);

		*span = (struct code_span){
			.start = mapping ? mapping->start : ip,
			.size = mapping ? mapping->end - mapping->start : 1,
			.shift = code->offset - ip,
			.dso = code->dso,
		};
	}
	*row = (struct code){};
	row->offset = ip + span->shift;
	row->dso = span->dso;
	row->kernel = is_kernel_address(threads->host->arch, ip);
	row->ip = ip;
}

void threads_codes(struct threads *threads, const struct file_thread *thread, const uint64_t *ips,
		   size_t count, uint32_t *codes)
{
	struct code keys[TABLE_BATCH];
	uint32_t ids[TABLE_BATCH], versions[TABLE_BATCH];
	struct cached_code *slots[TABLE_BATCH];
	size_t missed[TABLE_BATCH], misses = 0;

	for (size_t i = 0; i < count; i++) {
		versions[i] = threads_owner(threads, thread, ips[i])->code_changed;
		slots[i] = &threads->codes[cache_slot(ips[i], versions[i], CODE_CACHE_BITS)];
		__builtin_prefetch(slots[i]);
	}
	for (size_t i = 0; i < count; i++) {
		codes[i] = slots[i]->code;
		missed[misses] = i;
		misses += (slots[i]->ip != ips[i]) | (slots[i]->code_changed != versions[i]);
	}
	if (!misses)
		return;
	for (size_t i = 0; i < misses; i++)
		start_code(threads, thread, ips[missed[i]], &keys[i]);
	table_intern_batch(&threads->profile->codes.table, keys, misses, ids);
	for (size_t i = 0; i < misses; i++) {
		size_t at = missed[i];

		codes[at] = ids[i];
		*slots[at] = (struct cached_code){ ips[at], versions[at], ids[i] };
	}
}

uint32_t threads_code(struct threads *threads, const struct file_thread *thread, uint64_t ip)
{
	uint32_t code;

	threads_codes(threads, thread, &ip, 1, &code);
	return code;
}

bool threads_apply_late_build_ids(struct threads *threads)
{
	struct profile *profile = threads->profile;
	bool applied = false;

	table_for_each(row, &profile->dsos) {
		struct dso *dso = &profile->dsos.rows[row];
		const struct file_build_id *id =
			host_build_id(threads->host, profile_text(profile, dso->path));
		char hex[2 * BUILD_ID_BYTES + 1] = "";

		if (dso->build_id || !id)
			continue;
		for (size_t i = 0; i < id->size; i++)
			snprintf(hex + 2 * i, 3, "%02x", id->bytes[i]);
		dso->build_id = profile_string(profile, hex);
		dso->identity = 0;
		applied = true;
	}
	return applied;
}
