/*
 * What BPF is told of a language's runtime, and the copies of memory that it sends back. A
 * collector moves objects, so what lies at an address must be copied when the address is sampled.
 */
#pragma once

#include "sample.h"

#define MOST_RUNTIMES 1024

/* For one process. Whatever is 0 is not used. The addresses are the target's, and untrusted. */
struct runtime_facts {
	/* A heap whose objects stay in place, except while all of the program's threads are
	 * stopped. */
	__u64 heap_start, heap_end;
	__u64 collections; /* the address of a 32-bit count of those stops */
	__u64 collecting;  /* and of a byte that is set during one */
	/* A 32-bit reference stands for base + (reference << shift). */
	__u64 reference_base;
	__u8 reference_shift;
	__u8 snapshots;	  /* it can name data, in its heap or elsewhere */
	__u16 routine_id; /* its offset in a goroutine's record, which starts with its stack's
			     bounds */
	__u32 unused;
};

/* An epoch is the time between two collections, in which an address has one meaning. Never 0. */
static inline __u16 epoch_of(__u32 collections)
{
	return collections % 0xffff + 1;
}

static inline bool is_in_heap(const struct runtime_facts *facts, __u64 address)
{
	return address >= facts->heap_start && address < facts->heap_end;
}

/* The address that a register's value stands for, if it is a reference of either width. */
static inline __u64 referent_of(const struct runtime_facts *facts, __u64 value)
{
	if (is_in_heap(facts, value) || value >> 32)
		return value;
	return facts->reference_base + (value << facts->reference_shift % 8);
}

#define SNAPSHOT_REGISTERS 21
/* The window has these bytes before the sampled line, that line, and the next. */
#define SNAPSHOT_BEFORE 512
#define SNAPSHOT_WINDOW (SNAPSHOT_BEFORE + 2 * MAX_LINE_SIZE)
#define SNAPSHOT_HEADERS 8

/* The first bytes of what a register points to below the window, such as a long array. */
struct far_header {
	__u64 address; /* 0 if this one is not used */
	__u8 bytes[48];
};

/* Of one access on a line that is counted in detail. Bytes that could not be read are zeros. */
struct snapshot {
	__u64 address_space, time, address, ip;
	__u64 caller; /* as in struct touch */
	__u32 pid;
	__u16 epoch; /* 0 outside the heap, and then the rest is not sent */
	__u16 kind;
	__u64 registers[SNAPSHOT_REGISTERS];
	struct far_header headers[SNAPSHOT_HEADERS];
	__u8 window[SNAPSHOT_WINDOW];
};

#define BRIEF_SNAPSHOT_SIZE __builtin_offsetof(struct snapshot, registers)

static inline __u64 window_start(const struct snapshot *snapshot)
{
	return (snapshot->address & -MAX_LINE_SIZE) - SNAPSHOT_BEFORE;
}

_Static_assert(sizeof(struct runtime_facts) == 48, "runtime_facts");
_Static_assert(sizeof(struct snapshot) == 1304, "snapshot");
