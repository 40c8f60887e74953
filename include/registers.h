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
