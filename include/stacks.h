/* What the stack walker in BPF shares with the loader, which teaches it how to unwind. */
#pragma once

#include "sample.h"

/* As perf's default, the sampled instruction included. */
#define MAX_STACK_DEPTH 127

/* One caller, and the id of the stack above it. Keys are compared whole, so none can collide. */
struct stack_key {
	__u64 address; /* inside the call */
	__u32 caller;
	__u32 unused;
};

/*
 * An id is a CPU's number below a counter of that CPU's own. The counter wraps, but a map is
 * drained before it could hold one id twice.
 */
#define STACK_CPU_BITS 13
#define MAX_STACK_NODES ((1U << (32 - STACK_CPU_BITS)) - 1)

enum unwind_kind {
	UNWIND_UNKNOWN,	  /* there are callers, but no safe way to them */
	UNWIND_OUTERMOST, /* there are none */
	/* The caller's stack pointer is... */
	UNWIND_STACK, /* ...the stack pointer plus `offset` */
	UNWIND_FRAME, /* ...the frame pointer plus `offset` */
	UNWIND_PLT,   /* ...one word up, or two from byte `offset` of each stub */
	UNWIND_CHAIN, /* there is no table: try the chain of frame pointers */
	UNWIND_DENSE, /* too many rules for one chunk: see its slices */
};

#define FRAME_KEPT 0
#define FRAME_LOST 1
/* The return address is where the call left it: just pushed, or in the link register. */
#define RETURN_AS_CALLED 0
#define ENTRY_UNKNOWN (-0x7fffffff - 1)

/* How to find the caller, from `start` up to the next rule. */
struct unwind_rule {
	__u16 start; /* in the chunk */
	__u8 kind;
	/* These two count words from the caller's stack pointer, and so are negative. */
	__s16 frame_slot;  /* of the caller's frame pointer; or one of FRAME_* */
	__s16 return_slot; /* of the return address; or RETURN_AS_CALLED */
	__s32 offset;
	__s32 entry; /* of the function, from the chunk's start */
};

#define UNWIND_CHUNK_SIZE 1024
#define UNWIND_RULES 128
/* A rule covers at least one byte, so those of a slice always fit. */
#define UNWIND_SLICE_SIZE UNWIND_RULES
#define UNWIND_SLICE_FLAG 1

struct unwind_key {
	__u64 address_space;
	__u64 address; /* of a chunk; or of a slice, plus UNWIND_SLICE_FLAG */
};

/* By start; unused rules start at UNWIND_CHUNK_SIZE. */
struct unwind_chunk {
	struct unwind_key key; /* a deleted chunk's memory can be reused while BPF reads it */
	struct unwind_rule rule[UNWIND_RULES];
};

/* Of a CPU's entry in slab_words. It suits both a hash map and a trie. */
struct word_key {
	__u32 prefix_bits, cpu;
};

#define WORD_KEY(cpu) ((struct word_key){ 32, cpu })

/* A request for the rules around an address. */
struct unwind_miss {
	struct unwind_key key;
	__u64 time;
	__u32 pid;
	__u32 unused;
};

_Static_assert(sizeof(struct stack_key) == 16, "stack_key");
_Static_assert(sizeof(struct unwind_rule) == 16, "unwind_rule");
_Static_assert(sizeof(struct unwind_miss) == 32, "unwind_miss");
