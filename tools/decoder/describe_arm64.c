/* Prints what the decoder makes of each word of standard input, for check_arm64.py. */
#include <inttypes.h>
#include <stdio.h>

#include "arch/instruction.h"

int main(void)
{
	uint8_t bytes[4];
	struct code_bytes code = { 0, sizeof(bytes), bytes, arch_from_name("aarch64") };

	for (; fread(bytes, sizeof(bytes), 1, stdin); code.start += sizeof(bytes)) {
		struct instruction i;
		struct disassembly text = {};
		const struct memory_operand *m = i.memory;

		if (!instruction_decode(&i, &code, code.start))
			return 1;
		if (i.drains_stores && i.memory_count)
			disassemble(&text, &code, code.start);
		printf("%" PRIu64 " %d %d %" PRIu64 " ", i.writes, i.writes_flags, i.flow,
		       i.target);
		printf("%d %d %d %d ", i.memory_count ? m->kind : 0, m->size, m->opaque, i.advance);
		printf("%d %d %d %d %d %" PRId64 " ", m->base, m->index, m->scale, m->index_size,
		       m->index_signed, m->displacement);
		printf("%d %d %d %d %d %" PRId64 " %s\n", i.operation, i.source, i.source_size,
		       i.destination_size, i.sign_extends, i.immediate, text.text);
	}
	return 0;
}
