#include "arch/instruction.h"

#include <stdio.h>

#define FOOTPRINT_INSTRUCTIONS 32
/* Enough of its start to know an outlined atomic by. */
#define OUTLINED_BYTES 32

bool instruction_decode(struct instruction *out, const struct code_bytes *code, uint64_t address)
{
	uint64_t at = address - code->start;

	return at < code->size && code->arch->decode &&
	       code->arch->decode(out, code->bytes + at, code->size - at, address);
}

uint64_t called_atomic(const struct instruction *call, const struct arch *arch, table_reader *read,
		       void *context)
{
	uint8_t bytes[OUTLINED_BYTES];
	struct code_bytes callee = { call->target, sizeof(bytes), bytes, arch };
	struct instruction atomic;

	if (call->flow != FLOW_CALL || !call->target || !arch->outlined_atomic ||
	    !read(context, callee.start, bytes, sizeof(bytes)))
		return 0;
	return arch->outlined_atomic(&atomic, &callee, callee.start) ? atomic.address : 0;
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

/* The registers that hold one pointer, each plus a constant. */
struct copies {
	uint64_t registers;
	uint64_t offset[REGISTER_NONE + 1];
};

static void follow_copies(struct copies *copies, const struct instruction *next)
{
	const struct memory_operand *sum = next->memory;
	bool adds = next->operation == OPERATION_ADDRESS && sum->index == REGISTER_NONE &&
		    sum->base < MAX_REGISTERS;
	bool moves = next->operation == OPERATION_MOVE && next->source < MAX_REGISTERS &&
		     next->source_size == WORD_SIZE;
	uint8_t from = adds ? sum->base : next->source;
	bool copied = (adds || moves) && copies->registers >> from & 1;

	copies->registers &= ~next->writes;
	if (copied && next->destination_size == WORD_SIZE) {
		copies->registers |= 1ULL << next->destination;
		copies->offset[next->destination] =
			copies->offset[from] + (adds ? sum->displacement : 0);
	}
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
	struct copies copies = { .registers = 1ULL << own.base };

	footprint.access_size = own.size;
	/* Where there are two accesses, a sample may be of either. */
	if (own.kind & ACCESS_STORE && next.memory_count == 1 && !next.uses_stack)
		footprint.write_kind = own.kind;
	footprint.may_lock = next.may_lock;
	for (int i = 0; i < FOOTPRINT_INSTRUCTIONS; i++) {
		follow_copies(&copies, &next);
		if (next.writes >> own.index & 1 || !instruction_falls_through(&next) ||
		    !instruction_decode(&next, code, next.address + next.length))
			break;

		uint64_t bit =
			copies.offset[other->base] + other->displacement - own.displacement + 32;

		if (next.memory_count && other->kind & ACCESS_STORE &&
		    copies.registers >> other->base & 1 && other->index == own.index &&
		    other->scale == own.scale && other->segment == own.segment && bit < 64)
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
