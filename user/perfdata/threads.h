/*
 * Follows the side-band records: who each thread is, and what its process has mapped.
 *
 * The machine is fed a count of changes in place of the time. That count never runs backwards and
 * never ties, whatever the file's times do, so a look-up can be put off until the end.
 */
#pragma once

#include "perfdata/format/host.h"
#include "symbols/machine/machine.h"

#define RECENT_THREADS 1024

/* Addresses whose code rows differ only in their offsets. */
struct code_span {
	uint64_t start, size;
	uint64_t shift; /* a row's offset less its address */
	uint32_t dso;
};

struct file_process {
	uint32_t pid;
	/* End of key. Each of the next three is a value of the clock that no other process has. */
	uint32_t started; /* its present address space */
	uint32_t changed, code_changed;
	struct code_span span; /* the last one that was looked up */
};

struct file_thread {
	uint32_t pid, tid;
	/* End of key. */
	uint32_t process;
	string_id comm;
	uint32_t task; /* 0 until it is needed, or after a change */
	uint64_t cgroup;
};

struct cgroup {
	uint64_t id;
	/* End of key. */
	string_id path;
};

/* What a page is part of. */
struct cached_page {
	uint64_t number;
	uint64_t object, shift; /* a line's object; its position less its address */
	uint32_t changed;	/* of the process, when this was looked up */
	bool is_mapped, is_executable;
};

struct cached_code {
	uint64_t ip;
	uint32_t code_changed;
	uint32_t code;
};

/* What unwinding needs to know of an address. */
struct cached_rule {
	uint32_t code;
	/* End of key. */
	struct unwind_rule rule; /* its entry is counted from the address */
	bool ends_call;		 /* it may be the last byte of a call */
	int64_t callee;		 /* from the address, if that call is direct; or 0 */
};

struct threads {
	struct machine *machine;
	struct profile *profile;
	const struct recorded_host *host;
	uint32_t clock;
	bool has_mappings, has_short_copy;
	TABLE(struct file_process) processes;
	TABLE(struct file_thread) all;
	uint32_t recent[RECENT_THREADS]; /* rows of `all`, by the low bits of the tid */
	TABLE(struct cgroup) cgroups;
	struct cached_page *pages;
	struct cached_code *codes;
	TABLE(struct cached_rule) rules;
};

void threads_init(struct threads *threads, struct machine *machine, struct profile *profile,
		  const struct recorded_host *host);
void threads_deinit(struct threads *threads);

/* Takes in any record from the kernel but a sample. False if it is incomplete. */
bool threads_follow(struct threads *threads, const struct record *record);

/* The slow paths of the inline functions below. */
struct file_thread *threads_look_up(struct threads *threads, uint32_t pid, uint32_t tid);
void threads_look_up_task(struct threads *threads, struct file_thread *thread, uint64_t cgroup);

/* Added if it is new. The pointer holds until the next thread is added. */
static inline struct file_thread *threads_get(struct threads *threads, uint32_t pid, uint32_t tid)
{
	struct file_thread *thread = &threads->all.rows[threads->recent[tid % RECENT_THREADS]];

	if (thread->process && thread->tid == tid && thread->pid == pid)
		return thread;
	return threads_look_up(threads, pid, tid);
}

/* The thread's row in the profile, as it is now. */
static inline uint32_t threads_task(struct threads *threads, struct file_thread *thread,
				    uint64_t cgroup)
{
	if (!thread->task || thread->cgroup != cgroup)
		threads_look_up_task(threads, thread, cgroup);
	return thread->task;
}

/* 0 if the recording does not name it. */
string_id threads_cgroup_path(const struct threads *threads, uint64_t cgroup);

/* The thread's process, or the kernel's stand-in for a kernel address. */
static inline const struct file_process *
threads_owner(const struct threads *threads, const struct file_thread *thread, uint64_t address)
{
	return &threads->processes
			.rows[is_kernel_address(threads->host->arch, address) ? 1
									      : thread->process];
}

/* A collision costs only a look-up, so the hash need not be secret. */
static inline size_t cache_slot(uint64_t key, uint32_t version, int bits)
{
	return (key + ((uint64_t)version << 40)) * 0x9e3779b97f4a7c15 >> (64 - bits);
}

/* Holds until the next call. */
const struct cached_page *threads_page(struct threads *threads, const struct file_thread *thread,
				       uint64_t address);

static inline bool threads_is_user_code(struct threads *threads, const struct file_thread *thread,
					uint64_t address)
{
	return !is_kernel_address(threads->host->arch, address) &&
	       threads_page(threads, thread, address)->is_executable;
}

/* The code row of an address, as things are mapped now. */
uint32_t threads_code(struct threads *threads, const struct file_thread *thread, uint64_t ip);

/* The same for up to TABLE_BATCH addresses, and quicker. */
void threads_codes(struct threads *threads, const struct file_thread *thread, const uint64_t *ips,
		   size_t count, uint32_t *codes);

/* In a pipe, a file's build-id can come after its mapping. Breaks the index of dsos if true. */
bool threads_apply_late_build_ids(struct threads *threads);
