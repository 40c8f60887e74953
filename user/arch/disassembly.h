/* Instructions as text, in the AT&T syntax that perf and objdump print. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct disassembly {
	char text[160];	   /* "lock addq $0x1, (%rdi)" */
	uint64_t referent; /* the code or data that it names outright; 0 if none */
	uint8_t length;
	bool jumps; /* to `referent`, always or on a condition; a call does not */
};

/* `size` is at least 1. A byte that begins no instruction is given as ".byte 0xNN". */
void disassemble(struct disassembly *result, const uint8_t *bytes, size_t size, uint64_t address);
