/* Where compilers call a routine in place of an atomic, its accesses are counted on the call. */
#pragma once

#include "symbols/elf/binary.h"

/*
 * In a copy of the file's code at `address`, replaces each such call with the atomic itself, which
 * takes the same registers. False if there was none.
 */
bool inline_atomics(struct binary *binary, uint64_t address, uint8_t *bytes, size_t size);
