/* The lists of names that we parse ourselves: JIT maps and dumps, kallsyms and Go's table. */
#include "symbols/code/jitdump.h"
#include "symbols/code/jitmap.h"
#include "symbols/elf/gotable.h"
#include "symbols/machine/kallsyms.h"

#define QUESTIONS 13

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void as_jit_list(FILE *file, struct reader bytes)
{
	struct jit_symbol symbols[QUESTIONS] = {};

	for (int i = 0; i < QUESTIONS; i++)
		symbols[i].address = 1ULL << 5 * i;
	if (!jitdump_resolve(bytes, symbols, QUESTIONS))
		jitmap_resolve(file, symbols, QUESTIONS);
	for (int i = 0; i < QUESTIONS; i++) {
		if (symbols[i].name && symbols[i].start > symbols[i].address)
			abort();
		free(symbols[i].name);
		free(symbols[i].file);
	}
}

static void as_kallsyms(FILE *file)
{
	struct kallsyms kallsyms = {};
	struct elf_symbol symbol;
	const char *module;

	kallsyms_read(&kallsyms, file);
	vec_for_each(listed, &kallsyms.symbols)
		if (kallsyms_find(&kallsyms, listed->address, &symbol, &module) && !symbol.name[0])
			abort();
	kallsyms_deinit(&kallsyms);
}

static void as_go_table(struct reader bytes)
{
	struct elf_symbol function;
	struct go_table table;
	struct go_frame frames[MAX_GO_FRAMES];

	if (!go_table_parse(&table, bytes, 0x401000))
		return;
	table.trees = bytes;
	for (uint32_t i = 0; i < MIN(table.function_count, QUESTIONS); i++)
		if (go_table_function(&table, i, &function))
			go_table_frames(&table, function.address + function.size / 2, frames);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	autofclose FILE *file = fmemopen((void *)data, size, "r");

	if (!file)
		return 0;
	as_jit_list(file, reader_of(data, size));
	rewind(file);
	as_kallsyms(file);
	as_go_table(reader_of(data, size));
	return 0;
}
