/*
 * The few kernel types that we read. Only the members that we use are declared: libbpf finds their
 * offsets in the running kernel's BTF.
 */
#pragma once

#include <linux/types.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
	__u64 ctx_id; /* never reused while the host is up */
} mm_context_t;

struct mm_struct {
	mm_context_t context;
};

struct upid {
	int nr;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct thread_struct {
	unsigned long fsbase;
};

struct kernfs_node {
	__u64 id;
};

struct cgroup {
	struct kernfs_node *kn;
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct task_struct {
	char comm[16];
	struct css_set *cgroups;
	struct mm_struct *mm;
	int pid, tgid;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	__u64 start_time;
	struct thread_struct thread;
};

struct perf_event_attr___kernel {
	__u64 sig_data;
};

struct perf_event___kernel {
	struct perf_event_attr___kernel attr;
	struct perf_event___kernel *parent;
};

#pragma clang attribute pop

/* What a perf_event program's context really points to. It can only be probe-read. */
struct kernel_context {
	void *regs;
	void *data;
	struct perf_event___kernel *event;
};
