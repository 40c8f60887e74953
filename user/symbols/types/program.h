/* What a program's debug information says about its data, whether that is DWARF or BTF. */
#pragma once

#include "symbols/machine/machine.h"
#include "symbols/types/route.h"

struct variable {
	struct root root;
	uint64_t address;    /* where its first byte is, or would be if it were in one piece */
	uint64_t start, end; /* of the piece that was asked for */
};

#define BASE_FRAME REGISTER_NONE /* the canonical frame address, as the base of a binding */

/* Where a local variable, or a piece of one, is while some of its function's code runs. */
struct binding {
	uint64_t low, high;
	struct type *type;
	const char *name;		  /* NULL in inlined code, whose names would mean little */
	int64_t piece_offset, piece_size; /* a size of 0 is all of it */
	uint64_t offset;		  /* added to the base */
	uint8_t base;			  /* a register, or BASE_FRAME */
	bool at_entry;			  /* the base is what that register held on entry */
	bool in_memory;			  /* the sum is its address, not its value */
	bool set_at_low;		  /* it is known to have its value by `low` */
};

/* A call whose callee is declared, though it may be in another file. */
struct call_site {
	uint64_t return_address;
	struct type *result;
};

/* A function, or a stretch of one that the compiler moved away from the rest. */
struct routine {
	uint64_t start;
	uint8_t *bytes;
	size_t size;
	unsigned int dataflow_flags;
	bool has_interfaces; /* it is Go's, and the program has dynamic_type() */
	VEC(struct binding) bindings;
	VEC(struct call_site) calls;
};

struct program;

/* Addresses are the file's own for DWARF, and those at run time for BTF. */
struct program_ops {
	bool (*variable)(struct program *program, uint64_t address, struct variable *variable);
	/* By the offset from the thread pointer, or in the kernel's per-CPU data. */
	bool (*thread_variable)(struct program *program, uint64_t offset,
				struct variable *variable);
	/* Optional: whether the kernel keeps the base of a CPU's data at that address or offset. */
	bool (*holds_cpu_base)(struct program *program, uint64_t address, bool per_cpu);
	/* Optional: the variable whose address the loader puts at `address`. */
	bool (*linked_variable)(struct program *program, uint64_t address,
				struct variable *variable);
	/* Optional: the type of a Go interface's value, if its first word holds this address. */
	struct type *(*dynamic_type)(struct program *program, uint64_t address);
	/* Fills in a zeroed routine with the code around `address`, for the caller to free. */
	bool (*routine)(struct program *program, uint64_t address, struct routine *routine);
	/* The type that the function at `address` returns, or NULL. */
	struct type *(*result)(struct program *program, uint64_t address);
	void (*destroy)(struct program *program);
};

struct program {
	const struct arch *arch;
	const struct program_ops *ops;
	struct type_pool pool;
};

/* The kernel's variables for holds_cpu_base(). */
#define CPU_BASES "__per_cpu_offset"
#define OWN_CPU_BASE "this_cpu_off"

/* NULL if the file has no DWARF. */
struct program *dwarf_program_create(struct binary *binary, bool kernel);

/* The running kernel, from `btf_path` and the machine's symbols. NULL if there is no such file. */
struct program *btf_program_create(struct machine *machine, const char *btf_path);
