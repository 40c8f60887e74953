/*
 * The few kernel types that we read. Only the members that we use are declared: libbpf finds their
 * offsets in the running kernel's BTF. Those that differ by architecture are in include/arch/.
 */
#pragma once

#include <linux/types.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

enum maple_type {
	maple_leaf_64 = 1,
	maple_arange_64 = 3,
};

struct maple_range_64 {
	unsigned long pivot[1];
	void *slot[1];
};

struct maple_arange_64 {
	void *slot[1];
};

struct maple_tree {
	void *ma_root;
};

struct rb_node {
	struct rb_node *rb_right, *rb_left;
};

struct rb_root {
	struct rb_node *rb_node;
};

struct mm_struct {
	mm_context_t context;
	struct maple_tree mm_mt;
	struct rb_root mm_rb; /* in its place, before Linux 6.1 */
	unsigned int mm_lock_seq;
};

struct seqcount {
	unsigned int sequence;
};

struct mm_struct___seqcount {
	struct seqcount mm_lock_seq;
};

struct inode {
	unsigned short i_mode;
	unsigned long i_ino;
	__u32 i_generation;
};

struct address_space {
	struct inode *host;
};

struct file {
	struct address_space *f_mapping;
};

struct vm_operations_struct;

struct vm_area_struct {
	unsigned long vm_start, vm_end, vm_flags, vm_pgoff;
	struct rb_node vm_rb;
	struct mm_struct *vm_mm;
	const struct vm_operations_struct *vm_ops;
	struct file *vm_file;
	unsigned int vm_lock_seq;
};

struct upid {
	int nr;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct kernfs_node {
	const char *name;
};

enum cgroup_subsys_id {
	perf_event_cgrp_id,
	pids_cgrp_id,
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
	__u64 serial_nr; /* unique among all hierarchies, and 0 for their roots */
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
};

struct css_set {
	struct cgroup_subsys_state *subsys[1];
	struct cgroup *dfl_cgrp;
};

struct task_struct {
	char comm[16];
	void *stack;
	struct css_set *cgroups;
	struct mm_struct *mm;
	unsigned int flags;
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
