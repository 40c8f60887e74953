/* Registers go by their DWARF numbers, in BPF and in userspace. */
#pragma once

enum {
	MAX_REGISTERS = 32,
	/* Not general registers, but an address can be made from them. */
	REGISTER_PC = MAX_REGISTERS,
	REGISTER_THREAD,
	REGISTER_NONE,
};

/* The flags that conditional jumps test, as a number below 32. A mask has a bit for each number. */
#define FLAG_STATES 32
#define ANY_FLAGS 0xffffffffU
