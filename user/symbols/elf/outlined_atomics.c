#include "symbols/elf/outlined_atomics.h"

#include "arch/instruction.h"

static bool read_file(void *binary, uint64_t address, void *bytes, size_t size)
{
	return binary_read(binary, address, bytes, size);
}

bool inline_atomics(struct binary *binary, uint64_t address, uint8_t *bytes, size_t size)
{
	struct code_bytes code = { address, size, bytes, binary_arch(binary) };
	struct instruction next;
	bool any = false;

	for (; code.arch->outlined_atomic && instruction_decode(&next, &code, address);
	     address += next.length) {
		uint64_t atomic = called_atomic(&next, code.arch, read_file, binary);

		any |= atomic &&
		       binary_read(binary, atomic, bytes + (address - code.start), next.length);
	}
	return any;
}
