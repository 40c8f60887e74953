#include "collect/target/sideband.h"

#include <errno.h>
#include <limits.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/reader.h"
#include "collect/target/events.h"

/*
 * An inherited event can have a ring only if it is bound to a CPU, so listening to threads takes
 * a descriptor for each thread on each CPU.
 */
#define MOST_THREAD_EVENTS 512

/* A ring with less room may have lost a record, which it reports only with the next one. */
#define LONGEST_RECORD (PATH_MAX + 256)

#define RINGS_TOTAL (4 << 20)
#define LEAST_RING (64 << 10)
#define LARGEST_RING (256 << 10)

typedef VEC(struct change) change_list;

static int listen_to(struct sideband *sideband, struct sideband_ring *ring, pid_t tid)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = true,
		.mmap = true,
		.mmap2 = true,
		.mmap_data = true,
		.comm = true,
		.comm_exec = true,
		.task = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
		.watermark = true,
		.wakeup_watermark = sideband->ring_size / 4,
	};
	int fd = perf_open(sideband->target, attr, tid, ring->cpu, -1);

	if (fd < 0)
		return errno == ESRCH ? 0 : perf_open_failed("that follows mappings", &attr);
	vec_push(&ring->fds, fd);
	if (ring->pages) {
		sideband->partial |= ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fds.items[0]) != 0;
		return 0;
	}

	void *pages = mmap(NULL, getpagesize() + sideband->ring_size, PROT_READ | PROT_WRITE,
			   MAP_SHARED, fd, 0);

	if (pages == MAP_FAILED)
		return fail(
			"cannot map a perf ring buffer: %m. Raise `ulimit -l`, or grant CAP_IPC_LOCK.");
	ring->pages = pages;
	/* By edge, as the event of a thread that has exited is for ever ready. */
	epoll_ctl(sideband->poll_fd, EPOLL_CTL_ADD, fd,
		  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
	return 0;
}

static void close_ring(const struct sideband *sideband, struct sideband_ring *ring)
{
	if (ring->pages)
		munmap(take(ring->pages), getpagesize() + sideband->ring_size);
	vec_for_each(fd, &ring->fds)
		close(*fd);
	vec_free(&ring->fds);
}

/* A task that -C samples may have made its mappings on any CPU, so every online one has a ring. */
static int add_rings(struct sideband *sideband, const struct cpulist *cpus, const pid_list *tids)
{
	for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
		if (!cpulist_has(cpus, cpu))
			continue;

		struct sideband_ring *ring =
			vec_push(&sideband->rings, (struct sideband_ring){ .cpu = cpu });

		if (sideband->target->scope != SCOPE_TASKS && listen_to(sideband, ring, 0))
			return -1;
		vec_for_each(tid, tids)
			if (listen_to(sideband, ring, *tid))
				return -1;
	}
	return 0;
}

int sideband_init(struct sideband *sideband, const struct target *target,
		  const struct cpulist *online)
{
	size_t cpu_count = cpulist_count(online);

	*sideband = (struct sideband){
		.target = target,
		.poll_fd = epoll_create1(EPOLL_CLOEXEC),
		.ring_size = LARGEST_RING,
	};
	if (sideband->poll_fd < 0)
		return fail("too few file descriptors. Raise the limit with `ulimit -n`.");
	while (sideband->ring_size > LEAST_RING && sideband->ring_size * cpu_count > RINGS_TOTAL)
		sideband->ring_size /= 2;
	return sideband_attach(sideband, &target->pids, online);
}

int sideband_attach(struct sideband *sideband, const pid_list *pids, const struct cpulist *online)
{
	autofree pid_list tids = {};
	autofree pid_list after = {};

	if (sideband->target->scope != SCOPE_TASKS)
		return add_rings(sideband, online, &tids);

	vec_for_each(pid, pids)
		list_threads(*pid, &tids);
	tids.count = MIN(tids.count, MAX(MOST_THREAD_EVENTS / cpulist_count(online), 1));
	if (add_rings(sideband, online, &tids))
		return -1;
	vec_for_each(pid, pids)
		list_threads(*pid, &after);
	sideband->partial |=
		after.count != tids.count ||
		(tids.count && memcmp(after.items, tids.items, tids.count * sizeof(pid_t)) != 0);
	return 0;
}

void sideband_detach(struct sideband *sideband)
{
	vec_for_each(ring, &sideband->rings)
		close_ring(sideband, ring);
	vec_free(&sideband->rings);
	sideband->partial = false;
}

void sideband_deinit(struct sideband *sideband)
{
	if (!sideband->target)
		return;
	sideband_detach(sideband);
	close_indirect(&sideband->poll_fd);
	sideband->target = NULL;
}

void sideband_add_strays(struct sideband *sideband, const pid_list *pids)
{
	autofree pid_list tids = {};

	vec_for_each(pid, pids)
		list_threads(*pid, &tids);
	vec_for_each(ring, &sideband->rings)
		vec_for_each(tid, &tids)
			if (!ring->pages ||
			    (ring->fds.count > 1 &&
			     ring->fds.count * sideband->rings.count > MOST_THREAD_EVENTS) ||
			    listen_to(sideband, ring, *tid))
				sideband->partial = true;
}

void sideband_drop_strays(struct sideband *sideband)
{
	vec_for_each(ring, &sideband->rings)
		while (ring->fds.count > 1)
			close(ring->fds.items[--ring->fds.count]);
}

void sideband_follow_cpus(struct sideband *sideband, const struct cpu_change *change)
{
	size_t kept = 0;

	sideband->last_gap = now_ns();
	if (sideband->target->scope == SCOPE_TASKS) {
		sideband->partial = true;
		return;
	}
	vec_for_each(ring, &sideband->rings) {
		/* The new rings will not hear the strays. */
		sideband->partial |= ring->fds.count > 1;
		if (cpulist_has(&change->gone, ring->cpu))
			close_ring(sideband, ring);
		else
			sideband->rings.items[kept++] = *ring;
	}
	sideband->rings.count = kept;
	sideband->partial |= add_rings(sideband, &change->come, &(pid_list){}) != 0;
}

static void parse_mapping(struct reader *body, struct mapping *mapping)
{
	mapping->start = read_u64(body);
	mapping->end = mapping->start + read_u64(body);
	mapping->offset = read_u64(body);
	mapping->major = read_u32(body);
	mapping->minor = read_u32(body);
	mapping->inode = read_u64(body);
	mapping->generation = read_u64(body);
	mapping->prot = read_u32(body);
	mapping->shared = read_u32(body) & MAP_SHARED;
	mapping->path = xstrdup(read_string(body));
}

/* False if the record says nothing about a process as a whole. */
static bool parse_change(const struct perf_event_header *header, struct reader body,
			 struct change *change)
{
	/* The time ends the record. */
	struct reader fields = read_part(&body, body.left - sizeof(change->time));

	*change = (struct change){ .time = read_u64(&body), .pid = read_u32(&fields) };
	/* A task outside our pid namespace is 0. */
	if (!change->pid)
		return false;
	switch (header->type) {
	case PERF_RECORD_MMAP2:
		change->kind = CHANGE_MMAP;
		read_bytes(&fields, sizeof(pid_t));
		parse_mapping(&fields, &change->mapping);
		return true;
	case PERF_RECORD_COMM:
		change->kind = CHANGE_EXEC;
		return header->misc & PERF_RECORD_MISC_COMM_EXEC;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		change->kind = header->type == PERF_RECORD_FORK ? CHANGE_FORK : CHANGE_EXIT;
		change->parent = read_u32(&fields);
		return read_u32(&fields) == change->pid;
	default:
		return false;
	}
}

static bool read_ring(const struct sideband *sideband, const struct sideband_ring *ring,
		      change_list *changes)
{
	struct perf_event_mmap_page *control = ring->pages;
	uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
	size_t size = MIN(head - control->data_tail, sideband->ring_size);

	if (!size)
		return true;

	const char *data = (const char *)control + control->data_offset;
	size_t start = control->data_tail % sideband->ring_size;
	size_t before_wrap = MIN(size, sideband->ring_size - start);
	autofree char *bytes = xreallocarray(NULL, size, 1);
	struct reader records = reader_of(bytes, size);
	bool complete = size + LONGEST_RECORD < sideband->ring_size;

	memcpy(mempcpy(bytes, data + start, before_wrap), data, size - before_wrap);
	__atomic_store_n(&control->data_tail, head, __ATOMIC_RELEASE);
	while (records.left) {
		const struct perf_event_header *header = read_bytes(&records, sizeof(*header));
		struct change change;

		if (!header)
			return false;
		complete &= header->type != PERF_RECORD_LOST;
		if (parse_change(header, read_part(&records, header->size - sizeof(*header)),
				 &change))
			vec_push(changes, change);
	}
	return complete;
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE(((const struct change *)a)->time, ((const struct change *)b)->time);
}

bool sideband_read(struct sideband *sideband,
		   void (*apply)(const struct change *change, void *context), void *context)
{
	autofree change_list changes = {};
	struct epoll_event ready[64];
	bool complete = true;

	epoll_wait(sideband->poll_fd, ready, ARRAY_SIZE(ready), 0);
	vec_for_each(ring, &sideband->rings)
		if (ring->pages)
			complete &= read_ring(sideband, ring, &changes);
	if (!complete)
		sideband->last_gap = now_ns();
	vec_sort(&changes, compare_times);
	vec_for_each(change, &changes) {
		apply(change, context);
		free((char *)change->mapping.path);
	}
	return complete;
}
