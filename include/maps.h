/* The keys, values and settings that the BPF programs share with the loader. */
#pragma once

#include "data_src.h"
#include "evidence.h"

/* BPF fills one generation of the maps while the loader drains the other. */
#define GENERATIONS 2

#define COMM_SIZE 16

enum task_filter {
	FILTER_NONE,
	FILTER_CGROUP, /* the tasks under target_cgroup[0] */
	FILTER_PIDS,   /* the processes in target_pids, and their new descendants */
	FILTER_STRAYS, /* all, though target_pids still tells which are strays */
};

/* The values of target_pids. */
enum process_role {
	ROLE_STRANGER,
	ROLE_MEMBER,
	ROLE_STRAY, /* it has left the target's cgroup, and has had events of its own ever since */
};

/* In an event's tag: it is bound to a cgroup. */
#define TAG_CGROUP (1U << 31)

/* Fixed before the programs load, so the verifier removes what is switched off. */
struct settings {
	__u64 period_ns;
	__u64 signature_bits; /* of a return address, with pointer authentication */
	__u32 page_size;
	__u32 slot_mask, tag_mask; /* table sizes, less one */
	__u32 rows_per_cpu;	   /* a CPU's share of a map of rows */
	__u32 filter;		   /* enum task_filter */
	bool timer_lines;	   /* timer samples count cachelines */
	bool timer_hits;	   /* timer samples count instructions */
	bool callers;
	bool several_events; /* the first event is not the only one */
	bool exclude_user, exclude_kernel;
	bool measure_cost;
	bool exporting; /* every observation also goes to the queue `exports` */
};

/* One for each CPU and generation, on cachelines of its own. */
struct counters {
	__u64 fates[FATE_COUNT];
	__u64 totals[MEM_COUNTER_COUNT];
	__u64 branches, mispredicted, bad_stacks;
	__u64 unplaced;
	__u64 cut_stacks;
	__u64 confined; /* samples of threads that may run on no other CPU */
	__u64 foreign;	/* those of our events that were not the target's, and have no fate */
	__u64 shed; /* the dropped samples that were dropped on purpose, to keep handlers brief */
	__u64 busy_ns; /* in our programs, if settings.measure_cost */
	__u64 rows;    /* of accesses, sites and hits, added in this generation */
	__u64 hardware_fates[FATE_COUNT]; /* the part of `fates` that PEBS or IBS gave */
} __attribute__((aligned(MAX_LINE_SIZE)));

/* What other CPUs read of a CPU, and only on a handoff. */
struct cpu_state {
	struct cpu_facts facts;
} __attribute__((aligned(MAX_LINE_SIZE)));

/* Of the first sample in a row: the time picks the mappings that give its addresses a meaning. */
struct row_origin {
	__u64 time;
	__u64 cgroup;
	char comm[COMM_SIZE];
};

/* What is known of a sample whatever its source. */
struct sample {
	struct row_origin origin;
	__u64 ip; /* a kernel address if, and only if, the CPU was in kernel mode */
	__u64 sp;
	__u64 period;
	__u64 address_space;
	__u64 mm;	/* the address of its struct mm_struct */
	__u32 pid, tid; /* in the loader's namespace */
	__u32 stack;	/* its callers in this generation's maps; 0 if there are none */
	__u16 cpu;
	__u16 event;
	__u8 generation;
	bool late;	    /* it is being counted after the fact, so its memory cannot be read */
	bool storing;	    /* it stalled on a store to a line that no other CPU had taken */
	__u8 store_spacing; /* of its recipe */
	__u8 unused[2];
	__u16 epoch; /* of its process's heap: see runtime_maps.h */
};

/* Every key holds the CPU, so that a row has one writer. */
struct access_key {
	__u64 object, position;
	__u64 ip;
	__u64 caller; /* as in struct touch */
	__u32 pid, tid;
	__u32 stack;
	__u32 mem_class;
	__u16 cpu;
	__u8 space, offset, size, kind;
	__u16 epoch; /* the sample's, for a line in a heap whose objects move; else 0 */
};

struct access_value {
	struct row_origin origin;
	__u64 address;
	__u64 physical; /* 0 if unknown */
	struct routines routines;
	__u64 period, latency;
	__u64 changed; /* the bytes that its probes saw change */
	__u64 watched; /* and those that watches did */
	__u32 seen[SEEN_COUNT];
	__u32 sums[SUM_COUNT];
	__u32 page_changes, unused;
};

struct site_key {
	__u64 ip;
	__u64 address_space; /* an exec keeps the pid */
	__u32 pid;
	__u16 cpu, kind;
};

struct site_value {
	__u64 time;
	__u32 seen[SEEN_NEARBY]; /* only samples count */
	__u32 revisits;
};

/*
 * A row is named by the mappings at its first sample, and dlopen can put other code at its address.
 * So a row lasts for only 2^HIT_EPOCH_SHIFT ns, 17 ms.
 */
#define HIT_EPOCH_SHIFT 24

struct hit_key {
	__u64 ip;
	__u32 address_space, epoch; /* the low bits of each */
	__u32 pid, tid;
	__u32 stack;
	__u16 cpu, event;
};

struct hit_value {
	struct row_origin origin;
	__u64 samples, period;
};

/*
 * Lines that hash alike take the slot from each other. Each has a cacheline to itself, so that CPUs
 * on different lines never write one of ours.
 */
struct line_slot {
	__u64 line; /* a hash */
	struct line_state state;
} __attribute__((aligned(MAX_LINE_SIZE)));

#define TAGS_PER_SLOT 8

/* Userspace keeps a number of its own above those of an address space. */
#define ADDRESS_SPACE_BITS 48

static inline __u64 hash_mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}

static inline __u64 line_hash(__u64 object, __u64 position, __u32 space)
{
	return hash_mix(hash_mix(0, object), position | space);
}

static inline __u64 site_hash(__u64 ip)
{
	return hash_mix(1, ip);
}

/* observe(), on a copy of the slot's state: other CPUs may be writing it. */
static inline __u32 observe_slot(struct line_slot *slot, __u64 line, const struct observation *now,
				 const struct cpu_facts *own, const struct cpu_facts *other)
{
	bool same_line = slot->line == line;
	struct line_state state = slot->state;
	bool newest = now->access.time > state.time;

	if (!same_line)
		state.time = 0;

	__u32 seen = observe(&state, now, own, other);

	if (newest) {
		slot->line = line;
		slot->state = state;
	}
	return seen;
}

/* For tools/replay. One whose key has no `kind` says only that a CPU was sampled at that time. */
struct exported {
	struct access_key key;
	struct row_origin origin;
	struct observation observation;
	__u64 address, period;
	__u32 seen;
	__u32 generation;
};

#define KERNEL_READ_SIZE 4096

/* Padding in a key would split its row, and both compilers must agree on every layout. */
_Static_assert(sizeof(struct settings) == 48, "settings");
_Static_assert(sizeof(struct sample) == 96, "sample");
_Static_assert(sizeof(struct access_key) == 56, "access_key");
_Static_assert(sizeof(struct access_value) == 256, "access_value");
_Static_assert(sizeof(struct site_key) == 24, "site_key");
_Static_assert(sizeof(struct site_value) == 72, "site_value");
_Static_assert(sizeof(struct hit_key) == 32, "hit_key");
_Static_assert(sizeof(struct hit_value) == 48, "hit_value");
_Static_assert(sizeof(struct exported) == 112 + sizeof(struct observation), "exported");
_Static_assert(sizeof(struct line_slot) == MAX_LINE_SIZE, "line_slot");
