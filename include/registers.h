/* Registers go by their DWARF numbers, in BPF and in userspace. These are x86-64's. */
#pragma once

enum {
	REGISTER_FRAME = 6,
	REGISTER_STACK = 7,
	REGISTER_COUNT = 16,
	/* Not general registers, but an address can be made from them. */
	REGISTER_PC = REGISTER_COUNT,
	REGISTER_THREAD,
	REGISTER_NONE,
};

/* The flags that conditional jumps test, as a number below 32. A mask has a bit for each number. */
enum {
	FLAG_CARRY = 1,
	FLAG_PARITY = 2,
	FLAG_ZERO = 4,
	FLAG_SIGN = 8,
	FLAG_OVERFLOW = 16,
	FLAG_STATES = 32,
};

#define ANY_FLAGS 0xffffffffU

static inline unsigned int flag_state(unsigned long eflags)
{
	return (eflags & 1) | (eflags >> 1 & 2) | (eflags >> 4 & 12) | (eflags >> 7 & 16);
}
