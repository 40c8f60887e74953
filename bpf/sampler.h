/*
 * What the programs share. Each source's program calls sample_begin(), counts the sample, and ends
 * with sample_end(). The functions are global, so the verifier checks each of them only once, and
 * needs them to test their pointers and to return a number.
 */
#pragma once

#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>
#include <linux/errno.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

/* The Makefile names the one in include/arch/ that is for this machine. */
#include ARCH_HEADER

#include "kernel.h"
#include "maps.h"

extern const volatile struct settings settings;

/* For a global that is written often: every sample on every CPU reads its neighbours. */
#define OWN_LINES __attribute__((aligned(LINE_SIZE)))

#define ARRAY_MAP(name, value_type, entries)       \
	struct {                                   \
		__uint(type, BPF_MAP_TYPE_ARRAY);  \
		__uint(map_flags, BPF_F_MMAPABLE); \
		__uint(max_entries, entries);      \
		__type(key, __u32);                \
		__type(value, value_type);         \
	} name SEC(".maps")

/* The loader sizes these. */
#define HASH_MAP(name, key_type, value_type, flags) \
	struct {                                    \
		__uint(type, BPF_MAP_TYPE_HASH);    \
		__uint(map_flags, flags);           \
		__uint(max_entries, 1);             \
		__type(key, key_type);              \
		__type(value, value_type);          \
	} name SEC(".maps")

/* Rows come in one preallocated map for each generation, NAME_0 and NAME_1. */
#define ROW_MAPS(name, key_type, value_type)         \
	HASH_MAP(name##_0, key_type, value_type, 0); \
	HASH_MAP(name##_1, key_type, value_type, 0)
#define ROWS_OF(name, sample) ((sample)->generation ? (void *)&name##_1 : (void *)&name##_0)

/* Several files use these two; the linker makes one of each. */
__weak ARRAY_MAP(cpu_counters, struct counters, 1);
__weak ARRAY_MAP(cpu_states, struct cpu_state, 1);

/*
 * Atomic, as a late sample or an NMI can write the same counter. Unless it is relaxed, clang 20
 * and later emit an add that fetches, which older arm64 kernels refuse.
 */
#define ADD(counter, amount) ((void)__atomic_fetch_add(&(counter), amount, __ATOMIC_RELAXED))

static __always_inline struct counters *counters_of(const struct sample *sample)
{
	__u32 index = sample->cpu * GENERATIONS + sample->generation;

	return bpf_map_lookup_elem(&cpu_counters, &index);
}

#define COUNT(sample, counter, amount)                            \
	do {                                                      \
		struct counters *counters_ = counters_of(sample); \
		if (counters_)                                    \
			ADD(counters_->counter, amount);          \
	} while (0)

/* Adds a row that a lookup did not find. NULL if the map is full or busy. */
static __always_inline void *row_add(void *map, const void *key, const void *first)
{
	long error = bpf_map_update_elem(map, key, first, BPF_NOEXIST);

	return !error || error == -EEXIST ? bpf_map_lookup_elem(map, key) : NULL;
}

/* Some hardware event does not leave out the code of virtual machines, as IBS cannot. */
extern const volatile bool samples_guests;

#define PF_VCPU 1

/*
 * Such a sample has the guest's addresses, but comes in the host's thread for that CPU. The thread
 * has this flag from before it enters the guest until it has taken the interrupts that ended it.
 */
static __always_inline bool is_from_guest(void)
{
	return samples_guests && bpf_get_current_task_btf()->flags & PF_VCPU;
}

/* Fills in the sample, all but its stack. False if it is not the target's: it then has no fate. */
int sample_begin(struct bpf_perf_event_data *ctx, struct sample *sample);

/* Counts the sample under its fate. */
int sample_end(const struct sample *sample, __u32 fate);

/* The tid for a row's key: 0 where a row for each thread would crowd the map. */
__u32 sample_row_tid(const struct sample *sample);

/* One access that lies within one line. */
struct touch {
	__u64 address;
	__u64 ip;
	/* Where the sample has no stack: where a lock's code or a system call returns to; or 0. */
	__u64 caller;
	__u64 physical, latency;
	__u32 mem_class; /* 0 for a timer sample */
	__u8 size;	 /* 0 if unknown */
	__u8 kind;
	bool admit : 1;	 /* even if the line shows no sign of sharing */
	bool done : 1;	 /* it has just run, and so left its line in this CPU's cache */
	bool nearby : 1; /* it was not sampled, but is a store that is sure to come soon */
};

/* Counts an access in its line's rows, and gives its fate. A nearby store has none. */
int count_touch(const struct sample *sample, const struct touch *touch);

/* Whether its probe found the line taken, after a count_touch() that gave FATE_SHARED. */
int last_line_was_taken(const struct sample *sample);

/* With settings.exporting: tells tools/replay that the CPU was sampled. */
int export_sample(const struct sample *sample);

/* Counts the sample at an instruction. Gives FATE_CODE or FATE_DROPPED. */
int count_hit(const struct sample *sample, __u64 ip);
