#include "symbols/machine/kallsyms.h"

#include <ctype.h>
#include <string.h>

#include "base/sort.h"
#include "base/text.h"

#define MAX_SYMBOLS (4 << 20)
#define MAX_LINE 1024
#define PAGE 4096

/* Names that the linker gives to the edges of sections. What follows one is not part of it. */
static bool is_mark(const char *name)
{
	static const char *const whole[] = { "_text",	   "_stext", "_etext", "_sinittext",
					     "_einittext", "_sdata", "_edata", "_end" };
	static const char *const starts[] = { "__start", "__stop", "__end_" };
	static const char *const ends[] = { "_text_start", "_text_end",	     "_bss_start",
					    "_bss_stop",   "_per_cpu_start", "_per_cpu_end",
					    "_init_begin", "_init_end",	     "_brk_base",
					    "_brk_limit" };
	size_t length = strlen(name);

	if (name[0] != '_')
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(whole); i++)
		if (!strcmp(name, whole[i]))
			return true;
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (starts_with(name, starts[i]))
			return true;
	for (size_t i = 0; name[1] == '_' && i < ARRAY_SIZE(ends); i++)
		if (length > strlen(ends[i]) && !strcmp(name + length - strlen(ends[i]), ends[i]))
			return true;
	return false;
}

static uint32_t keep_name(struct kallsyms *kallsyms, const char *name)
{
	uint32_t offset = kallsyms->names.count;

	do
		vec_push(&kallsyms->names, *name);
	while (*name++);
	return offset;
}

/* The symbols of a module come together. */
static uint16_t keep_module(struct kallsyms *kallsyms, const char *name)
{
	size_t count = kallsyms->modules.count;

	if (!count ||
	    strcmp(kallsyms->names.items + kallsyms->modules.items[count - 1], name) != 0) {
		uint32_t offset = keep_name(kallsyms, name);

		vec_push(&kallsyms->modules, offset);
	}
	return kallsyms->modules.count;
}

static void read_symbol(struct kallsyms *kallsyms, char *line)
{
	char *rest;
	struct kallsym symbol = { .address = strtoull(line, &rest, 16), .rank = UINT16_MAX };
	const char *type = strtok_r(rest, " \t\r\n", &rest);
	const char *name = strtok_r(NULL, " \t\r\n", &rest);
	const char *module = strtok_r(NULL, " \t\r\n", &rest);

	if (!name)
		return;
	kallsyms->hidden = !symbol.address && !kallsyms->symbols.count;
	/* Each function of a kernel with call padding has a second symbol, for the padding. */
	if (!symbol.address || tolower((unsigned char)*type) == 'a' || starts_with(name, "__pfx_"))
		return;
	if (!strcmp(name, "_text"))
		kallsyms->text = symbol.address;
	if (!strcmp(name, "_stext"))
		kallsyms->stext = symbol.address;
	if (module)
		symbol.module = keep_module(kallsyms, module);
	if (!is_mark(name)) {
		symbol.name = keep_name(kallsyms, name);
		symbol.rank =
			!!islower((unsigned char)*type) << 8 | MIN(strspn(name, "_"), UINT8_MAX);
	}
	vec_push(&kallsyms->symbols, symbol);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct kallsym *a = left, *b = right;

	return COMPARE(a->address, b->address) ?: COMPARE(a->rank, b->rank) ?: COMPARE(b->name, a->name);
}

void kallsyms_read(struct kallsyms *kallsyms, FILE *file)
{
	char line[MAX_LINE];
	size_t kept = 0;

	keep_name(kallsyms, "");
	for (size_t count = 0; count < MAX_SYMBOLS && kallsyms->modules.count < UINT16_MAX &&
			       fgets(line, sizeof(line), file);
	     count++)
		read_symbol(kallsyms, line);
	/* Part of a list would give an unlisted function the name of the one before it. */
	if (!feof(file))
		kallsyms->symbols.count = 0;
	vec_sort(&kallsyms->symbols, compare_symbols);
	vec_for_each(symbol, &kallsyms->symbols)
		if (!kept || kallsyms->symbols.items[kept - 1].address != symbol->address)
			kallsyms->symbols.items[kept++] = *symbol;
	kallsyms->symbols.count = kept;
}

void kallsyms_deinit(struct kallsyms *kallsyms)
{
	vec_free(&kallsyms->symbols);
	vec_free(&kallsyms->names);
	vec_free(&kallsyms->modules);
	*kallsyms = (struct kallsyms){};
}

bool kallsyms_find(const struct kallsyms *kallsyms, uint64_t address, struct elf_symbol *symbol,
		   const char **module)
{
	/* Modules and BPF programs lie far apart, with nameless code between them. */
	const uint64_t longest_in_module = 16 * PAGE;
	const struct kallsym *symbols = kallsyms->symbols.items;
	size_t above = partition_point(i, kallsyms->symbols.count, symbols[i].address <= address);

	if (!above || !symbols[above - 1].name)
		return false;

	const struct kallsym *found = &symbols[above - 1];
	uint64_t size = above < kallsyms->symbols.count ? found[1].address - found->address : PAGE;

	if (above == kallsyms->symbols.count || found[1].module != found->module ||
	    (found->module && size > longest_in_module))
		size = MIN(size, 2 * PAGE - found->address % PAGE);
	*symbol = (struct elf_symbol){ kallsyms->names.items + found->name, found->address, size };
	*module = found->module ? kallsyms->names.items + kallsyms->modules.items[found->module - 1]
				: NULL;
	return address - found->address < size;
}
