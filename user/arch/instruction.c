#include "arch/instruction.h"

#include <stdio.h>

#define FOOTPRINT_INSTRUCTIONS 32

bool instruction_decode(struct instruction *out, const struct code_bytes *code, uint64_t address)
{
	uint64_t at = address - code->start;

	return at < code->size && code->arch->decode &&
	       code->arch->decode(out, code->bytes + at, code->size - at, address);
}

const struct memory_operand *instruction_writes_to(const struct instruction *instruction)
{
	static const struct memory_operand anywhere = { .base = REGISTER_NONE,
							.index = REGISTER_NONE };

	if (instruction->flow == FLOW_CALL)
		return &anywhere;
	return instruction->memory_count && instruction->memory[0].kind & ACCESS_STORE
		       ? instruction->memory
		       : NULL;
}

/*
 * A load that leads straight to a write of the same line, as pthread_mutex_lock() reads the
 * mutex's kind before it takes the lock, only takes the miss that the write would have had.
 */
struct footprint instruction_footprint(const struct code_bytes *code)
{
	struct instruction next;
	struct footprint footprint = { .decoded = instruction_decode(&next, code, code->start) };

	if (!footprint.decoded || !next.memory_count)
		return footprint;

	const struct memory_operand own = next.memory[0], *other = &next.memory[0];
	uint64_t pointers = 1ULL << own.base | 1ULL << own.index;

	footprint.access_size = own.size;
	/* Where there are two accesses, a sample may be of either. */
	if (own.kind & ACCESS_STORE && next.memory_count == 1 && !next.uses_stack)
		footprint.write_kind = own.kind;
	footprint.may_lock = next.may_lock;
	for (int i = 0; i < FOOTPRINT_INSTRUCTIONS; i++) {
		if (next.writes & pointers || !instruction_falls_through(&next) ||
		    !instruction_decode(&next, code, next.address + next.length))
			break;

		uint64_t bit = (uint64_t)other->displacement - own.displacement + 32;

		if (next.memory_count && other->kind & ACCESS_STORE && other->base == own.base &&
		    other->index == own.index && other->scale == own.scale &&
		    other->segment == own.segment && bit < 64)
			footprint.then_writes |= byte_mask(bit, other->size);
	}
	return footprint;
}

void disassemble(struct disassembly *result, const struct code_bytes *code, uint64_t address)
{
	const uint8_t *bytes = code->bytes + (address - code->start);
	struct instruction decoded;

	*result = (struct disassembly){ .length = 1 };
	if (!instruction_decode(&decoded, code, address) ||
	    !code->arch->format(result->text, sizeof(result->text), &decoded, bytes)) {
		snprintf(result->text, sizeof(result->text), ".byte  0x%02x", *bytes);
		return;
	}
	result->length = decoded.length;
	result->referent = decoded.target;
	result->jumps = decoded.target && decoded.flow != FLOW_CALL;
	if (decoded.memory[0].base == REGISTER_PC &&
	    (decoded.memory_count || decoded.operation == OPERATION_ADDRESS))
		result->referent = decoded.memory[0].displacement;
}
