/* What tracing needs to know about an instruction beyond its `operation`, and about calls. */
#pragma once

#include "arch/instruction.h"

/* The operands are those of the decoded instruction. */
enum idiom {
	IDIOM_NONE,
	IDIOM_PADDING,	  /* does nothing */
	IDIOM_ADD_LOADED, /* destination += memory[0] */
	IDIOM_MASK,	  /* destination &= immediate */
	IDIOM_CLEAR,	  /* destination = 0 */
	IDIOM_SELECT,	  /* destination = source or memory[0], or stays as it is */
	IDIOM_FLAG,	  /* destination = 0 or 1 */
	IDIOM_PUSH,	  /* of one word */
	IDIOM_POP,
};

/* `bytes` are those that the instruction was decoded from. */
enum idiom instruction_idiom(const struct instruction *instruction, const void *bytes);

#define WORD_SIZE 8
#define REGISTER_RESULT 0

/* The register that brings a C function its word-sized argument number `n`, or REGISTER_NONE. */
uint8_t argument_register(unsigned int n);

/* The thread pointer's offset in a program's own block of thread-local variables. */
uint64_t thread_pointer_offset(uint64_t block_size, uint64_t block_alignment);

/* Whether an ELF relocation of this type puts a symbol's address in the global offset table. */
bool relocation_fills_link(uint32_t type);
