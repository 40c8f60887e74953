/*
 * What each register and stack slot holds at each instruction of a function, as a sum of unknowns:
 * the values that were passed in, loaded, returned by calls or computed in ways that we do not
 * follow. An instruction is known by its vertex in the flow graph.
 */
#pragma once

#include "arch/flowgraph.h"
#include "arch/sum.h"

/* These unknowns exist in every function. */
enum {
	UNKNOWN_FRAME = 1, /* DWARF's canonical frame address */
	UNKNOWN_IMAGE,	   /* where the file was loaded */
	UNKNOWN_THREAD,	   /* the thread pointer, or the base of the kernel's per-CPU data */
};

enum unknown_origin {
	ORIGIN_OTHER,
	ORIGIN_STACK,  /* an address in this function's frame */
	ORIGIN_LOAD,   /* the word at `operands[0]`; in an exact dataflow, that far into the operand
			*/
	ORIGIN_EXTEND, /* the low bytes of `operands[0]` */
	ORIGIN_CALL,   /* what the instruction at `vertex` returned */
	ORIGIN_SELECT, /* one of the two `operands` */
	ORIGIN_JOIN,   /* what `place` held after one of the predecessors of `vertex` */
};

struct unknown {
	uint32_t vertex;
	uint16_t place; /* a register, or a stack slot after them */
	uint16_t origin;
	/* End of key. */
	struct sum operands[2];
	uint8_t size; /* in an exact dataflow, of a LOAD or an EXTEND */
	bool sign_extends;
};

/* One of the values that a SELECT or a JOIN may be, and where it came from. */
struct choice {
	struct sum value;
	uint32_t vertex;
};

typedef VEC(struct choice) choice_list;

enum dataflow_flags {
	DATAFLOW_FRAGMENT = 1 << 0, /* the code is jumped to from another part of its function */
	DATAFLOW_CALLER_SAVES = 1 << 1, /* calls keep no register, as in Go */
};

struct dataflow;

/* The graph must outlive the result. NULL if the function is too tangled to follow. */
struct dataflow *dataflow_create(const struct flowgraph *graph, unsigned int flags);

/*
 * For instructions that run one after the other; a vertex is an index in them. Every sum is exact,
 * since nothing is assumed of overflow or of what memory holds.
 */
struct dataflow *dataflow_create_exact(const struct arch *arch, const struct instruction *block,
				       uint32_t count);
void dataflow_destroy(struct dataflow *flow);

/* Each gives a value as it stands before the instruction. One that is not known is 0, or false. */
struct sum dataflow_register(const struct dataflow *flow, uint32_t vertex, unsigned int number);
bool dataflow_slot(const struct dataflow *flow, uint32_t vertex, const struct sum *address,
		   struct sum *value);

/* The address that an instruction with one memory operand accesses. */
bool dataflow_address(const struct dataflow *flow, uint32_t vertex, struct sum *address);

struct unknown dataflow_unknown(const struct dataflow *flow, uint32_t unknown);

/* Appends the values that an unknown may be; nothing unless it is a SELECT or a JOIN. */
void dataflow_choices(struct dataflow *flow, uint32_t id, choice_list *choices);
