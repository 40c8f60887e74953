/* What differs between architectures. Each has a folder of its own, and an entry in arch.c. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

#include "registers.h"
#include "stacks.h"

struct code_bytes;
struct instruction;
struct Dwarf_CFI_s;

struct arch {
	const char *name; /* as uname and perf.data give it */
	uint16_t elf_machine;
	uint32_t line_size;  /* a power of two, up to MAX_LINE_SIZE */
	uint8_t red_zone;    /* the bytes below the stack pointer that a function may use */
	uint64_t kernel_bit; /* is set in the kernel's half of the address space */
	bool has_costs;	   /* the model of what sharing costs has been checked on its processors */
	uint64_t tag_bits; /* of a pointer, which are no part of its address */
	uint64_t signature_bits; /* of a return address in a file, likewise */

	uint8_t register_count, stack_register, frame_register, result_register;
	/* For a C function's word-sized arguments, in order; ends with REGISTER_NONE. */
	const uint8_t *argument_registers;
	uint8_t call_pushes;	 /* the bytes by which a call lowers the stack pointer */
	uint8_t link_register;	 /* if that is 0, where a call leaves its return address */
	uint8_t call_reach;	 /* from a call's first byte to its last, at most */
	uint32_t got_relocation; /* the type that puts a variable's address in the GOT */
	uint8_t stub_size;	 /* of an entry in a PLT */
	struct {
		uint8_t ip, sp, fp, link;
	} perf_registers; /* their bits in a perf event's mask of registers */
	/* An interrupt may land at an instruction that stalls, and not only after it. */
	bool may_interrupt_stall;
	/* Its hardware writes memory samples to a trace, which `perf inject` turns into records. */
	bool traces_memory;

	/* An unknown architecture has none of these. The first two serve instruction.h. */
	bool (*decode)(struct instruction *out, const void *bytes, size_t size, uint64_t address);
	bool (*format)(char *text, size_t room, const struct instruction *decoded,
		       const void *bytes);
	/*
	 * Optional: whether a routine starts at `address` that compilers call in place of one
	 * atomic instruction, and which instruction that is. It is as long as a call.
	 */
	bool (*outlined_atomic)(struct instruction *atomic, const struct code_bytes *code,
				uint64_t address);
	/*
	 * Sets the kind, offset and frame slot of the rule at `address`, and where it ends. A rule
	 * that BPF cannot follow is UNWIND_UNKNOWN. False if no table covers the address.
	 */
	bool (*unwind_rule)(struct Dwarf_CFI_s *tables, uint64_t address, struct unwind_rule *rule,
			    uint64_t *end);
	/* The thread pointer's offset in a program's own block of thread-local variables. */
	uint64_t (*thread_pointer_offset)(uint64_t block_size, uint64_t block_alignment);
};

/* For messages: the names of those that can be decoded. */
extern const char known_arch_names[];

/* Never NULL. A file may name none: "" gives the only one that version 0.1.0 knew. */
const struct arch *arch_from_name(const char *name);
const struct arch *arch_from_elf(unsigned int machine);

static inline bool is_kernel_address(const struct arch *arch, uint64_t address)
{
	return address & arch->kernel_bit;
}

static inline uint64_t without_tag(const struct arch *arch, uint64_t address)
{
	return is_kernel_address(arch, address) ? address | arch->tag_bits
						: address & ~arch->tag_bits;
}

/* The folder of the architecture that we run on defines the rest. */
const struct arch *arch_host(void);
bool processor_is_virtual(void);

/* The bits of a return address in which pointer authentication may put a signature. */
uint64_t processor_signature_bits(void);

/* The bytes that its caches pass around as one. They may be more than the `line_size` we count. */
uint32_t processor_line_size(void);

/* Whether its memory samples never say that another cache held the line modified. */
bool processor_lacks_hitm(void);

#define MOST_TIMED_STORES 192

/*
 * Times two accesses that miss the cache, with some stores between them, in nanoseconds. The first
 * is a load, or with `same_line` the first of those stores. This and the next give 0 on an
 * architecture without costs.
 */
uint64_t processor_time_misses(unsigned int stores, bool same_line);

/* Times a cycle of the clock, in picoseconds. */
uint32_t processor_time_cycle(void);

/* For a system call that seccomp made a signal of: an argument up to the third, and the result. */
long trap_argument(const ucontext_t *context, int index);
void trap_return(ucontext_t *context, long result);
