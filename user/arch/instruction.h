/* A decoded instruction, in terms that do not depend on the architecture. */
#pragma once

#include "arch/arch.h"

/* Of every architecture that is known. */
#define MAX_INSTRUCTION_SIZE 15
#define WORD_SIZE 8

/* Reads what lies outside some code: its jump tables, its cold part, and what it calls. */
typedef bool table_reader(void *context, uint64_t address, void *bytes, size_t size);

struct code_bytes {
	uint64_t start;
	size_t size;
	const uint8_t *bytes;
	const struct arch *arch;
};

enum flow {
	FLOW_NEXT,
	FLOW_BRANCH, /* to `target`, or on to the next */
	FLOW_JUMP,
	FLOW_CALL,
	FLOW_RETURN, /* or a trap: the next instruction does not follow it */
};

enum segment {
	SEGMENT_NONE,
	SEGMENT_THREAD, /* from the thread pointer */
	SEGMENT_CPU,	/* the kernel's per-CPU data */
};

/* base + index * scale + displacement, as the registers stood before the instruction. */
struct memory_operand {
	int64_t displacement; /* with REGISTER_PC as the base, the address itself */
	uint8_t base, index;  /* REGISTER_NONE if absent */
	int32_t scale;
	uint8_t index_size; /* unless 0, the index is extended from this many bytes */
	bool index_signed;
	uint8_t segment;
	uint8_t size; /* at most a line */
	uint8_t kind; /* enum access_kind */
	bool opaque;  /* the sum does not give its address: a gather, a bit string */
};

/* What happens to the `destination` register. The source is a register, or else `immediate`. */
enum operation {
	OPERATION_OTHER,
	OPERATION_MOVE,		/* = source, extended from `source_size` */
	OPERATION_LOAD,		/* = memory[0], extended from `source_size` */
	OPERATION_STORE,	/* memory[0] = source; there is no destination */
	OPERATION_ADDRESS,	/* = the address in memory[0], which is not accessed */
	OPERATION_ADD,		/* += source, or memory[0] */
	OPERATION_SUBTRACT,	/* -= source, always a register */
	OPERATION_MULTIPLY,	/* = source register * immediate; shifts to the left too */
	OPERATION_MULTIPLY_ADD, /* as ADDRESS, with the index times the source register too */
	OPERATION_MASK,		/* = some value & immediate */
	OPERATION_INSERT,	/* takes the 16 bits at `inserts_at` from immediate */
	OPERATION_CLEAR,	/* = 0 */
	OPERATION_SELECT,	/* = source or memory[0], or else `second` */
	OPERATION_FLAG,		/* = 0 or 1 */
	OPERATION_PUSH,		/* of one word */
	OPERATION_POP,
	OPERATION_PADDING, /* nothing */
};

/*
 * How it sets the flags. Its first operand is `destination` or memory[0]; its second, the source.
 * A branch that makes its own comparison leaves the processor's flags alone.
 */
enum comparison {
	COMPARISON_NONE,
	COMPARISON_SUBTRACT,
	COMPARISON_AND,
	COMPARISON_RESULT, /* as an AND of the new `destination` with itself would */
};

/* The halves of an atomic update that is tried until it succeeds. */
enum exclusive {
	EXCLUSIVE_NONE,
	EXCLUSIVE_LOAD,
	EXCLUSIVE_STORE,
};

struct instruction {
	uint64_t address;
	uint64_t target; /* 0 if it has none, or an indirect one */
	int64_t immediate;
	struct memory_operand memory[2]; /* a written one comes first */
	uint64_t writes;		 /* a mask of the registers that it changes */
	uint32_t taken_if; /* a mask of the flag states in which it may go to `target` */
	int16_t advance;   /* what it adds to the base of memory[0], if it does and that is known */
	uint8_t length;
	uint8_t memory_count; /* pushes and pops are not among them */
	uint8_t flow;
	uint8_t operation;
	uint8_t comparison;
	uint8_t exclusive;
	uint8_t inserts_at;
	uint8_t destination, source, second;
	uint8_t destination_size, source_size; /* a 4-byte result is zero-extended */
	bool sign_extends;
	bool paired; /* a LOAD or STORE moves `second` too, and each has half of memory[0] */
	bool writes_flags;
	bool uses_stack;    /* pushes or pops */
	bool drains_stores; /* waits for earlier stores to land: an atomic or a fence */
	bool may_lock;	    /* an atomic exchange, compare-and-swap or bit test */
	bool bypasses_cache;
	bool walks;   /* a string instruction, which steps its own pointers past what it accessed */
	bool repeats; /* and can be interrupted part of the way through */
	bool landing; /* marks the target of an indirect branch */
};

/* False unless a whole instruction of the code starts at `address`, and there is a decoder. */
bool instruction_decode(struct instruction *out, const struct code_bytes *code, uint64_t address);

/* If it is a call of an outlined atomic, the address of the instruction that it stands for; or 0.
 */
uint64_t called_atomic(const struct instruction *call, const struct arch *arch, table_reader *read,
		       void *context);

/* Whether the next instruction in memory can run straight after it. */
static inline bool instruction_falls_through(const struct instruction *instruction)
{
	return instruction->flow == FLOW_NEXT || instruction->flow == FLOW_BRANCH;
}

/* NULL if it writes no memory, pushes aside. A call may write through any pointer. */
const struct memory_operand *instruction_writes_to(const struct instruction *instruction);

/* As in struct code. */
struct footprint {
	uint64_t then_writes;
	uint32_t access_size, write_kind;
	bool decoded, may_lock;
};

/* Of the instruction that starts the code. 128 bytes of code are enough. */
struct footprint instruction_footprint(const struct code_bytes *code);

struct disassembly {
	char text[160];	   /* in the syntax that perf and objdump print */
	uint64_t referent; /* the code or data that it names outright; 0 if none */
	uint8_t length;
	bool jumps; /* to `referent`, always or on a condition; a call does not */
};

/* `address` lies in the code. A byte that begins no instruction is given as ".byte 0xNN". */
void disassemble(struct disassembly *result, const struct code_bytes *code, uint64_t address);
