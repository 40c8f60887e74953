#include "analyze/annotate/annotation.h"

#include <inttypes.h>

#include "analyze/annotate/annotation_private.h"
#include "arch/instruction.h"
#include "base/percent.h"
#include "base/sort.h"
#include "base/text.h"
#include "symbols/code/demangle.h"
#include "symbols/elf/binary.h"
#include "symbols/machine/machine.h"

static uint32_t instruction_at(const struct annotation *annotation, uint64_t offset)
{
	size_t started = partition_point(i, annotation->instructions.count,
					 annotation->instructions.items[i].offset <= offset);

	return offset < annotation->size && started ? started - 1 : NO_INSTRUCTION;
}

uint32_t annotation_find(const struct annotation *annotation, uint32_t code)
{
	const struct annotation_index *index = annotation->index;
	const struct sampled_function *function = &index->functions.rows[annotation->function];
	const struct code *row = &index->profile->codes.rows[code];

	if (row->dso != function->dso)
		return NO_INSTRUCTION;
	return instruction_at(annotation, row->offset - function->start);
}

static char *name_address(struct machine *machine, struct binary *binary, uint64_t address)
{
	struct elf_symbol symbol;

	if (binary ? !binary_symbol(binary, address, &symbol)
		   : !machine_kernel_symbol(machine, address, &symbol))
		return NULL;

	autofree char *plain =
		is_mangled(symbol.name) ? demangle(symbol.name) : xstrdup(symbol.name);
	autofree char *name = text_printable(plain);

	if (address == symbol.address)
		return take(name);
	return xasprintf("%s+0x%" PRIx64, name, address - symbol.address);
}

static void decode(struct annotation *annotation, struct binary *binary)
{
	struct code_bytes code = { annotation->address, annotation->size, annotation->bytes,
				   binary ? binary_arch(binary) : arch_host() };

	for (uint32_t offset = 0; offset < annotation->size;) {
		struct annotated_instruction instruction = { offset, .target = NO_INSTRUCTION };
		struct disassembly text;

		disassemble(&text, &code, annotation->address + offset);
		instruction.length = text.length;
		instruction.referent_address = text.referent;
		instruction.text = xstrdup(text.text);
		if (text.jumps && text.referent - annotation->address < annotation->size)
			instruction.target = text.referent - annotation->address;
		else if (text.referent)
			instruction.referent =
				name_address(annotation->index->machine, binary, text.referent);
		vec_push(&annotation->instructions, instruction);
		offset += text.length;
	}
	/* Until here, a target is an offset. */
	vec_for_each(instruction, &annotation->instructions)
		instruction->target = instruction_at(annotation, instruction->target);
}

static struct annotated_instruction *sampled_instruction(struct annotation *annotation,
							 uint32_t code)
{
	if (annotation->index->function_of[code] != annotation->function)
		return NULL;

	uint32_t at = annotation_find(annotation, code);

	return at == NO_INSTRUCTION ? NULL : &annotation->instructions.items[at];
}

static void add_counts(struct annotation *annotation)
{
	const struct annotation_index *index = annotation->index;
	size_t columns = index->columns.count;
	bool has_accesses = false;

	annotation->sums = xcalloc(columns, sizeof(struct weighed));
	for (size_t i = 0; i < columns; i++) {
		annotation->sums[i] = column_count(&index->by_function, annotation->function, i);
		if (index->columns.items[i].kind == COLUMN_EVENT)
			annotation->column_count++;
		else
			has_accesses |= annotation->sums[i].samples;
	}
	if (has_accesses)
		annotation->column_count = columns;
	table_for_each(id, &index->by_code) {
		const struct column_count *count = &index->by_code.rows[id];
		struct annotated_instruction *instruction =
			sampled_instruction(annotation, count->owner);

		if (!instruction)
			continue;
		instruction->sums = instruction->sums ?: xcalloc(columns, sizeof(struct weighed));
		instruction->sums[count->column].samples += count->sum.samples;
		instruction->sums[count->column].weight += count->sum.weight;
	}
}

struct use {
	uint32_t instruction;
	string_id name;
	/* End of key. */
	uint64_t weight;
};

static int heaviest_use_first(const void *left, const void *right)
{
	const struct use *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: COMPARE(a->name, b->name);
}

/* A sampled store has no HITM of its own, so it is its line that must be contended. */
static void add_data(struct annotation *annotation)
{
	const struct profile *profile = annotation->index->profile;
	struct annotated_instruction *first = annotation->instructions.items;
	autofree bool *contended = xcalloc(profile->lines.count + 1, sizeof(*contended));
	TABLE(struct use) uses;

	table_init(&uses.table, sizeof(struct use), offsetof(struct use, weight));
	table_for_each(id, &profile->accesses)
		if (access_contention(annotation->index, &profile->accesses.rows[id]).samples)
			contended[profile->accesses.rows[id].line] = true;
	table_for_each(id, &profile->accesses) {
		const struct access *access = &profile->accesses.rows[id];
		string_id name = profile->fields.rows[access->field].name;
		struct annotated_instruction *user = sampled_instruction(annotation, access->code);

		if (user && name && contended[access->line])
			table_get(&uses, user - first, .name = name)->weight +=
				access->seen[SEEN_SAMPLES];
	}
	qsort(uses.rows + 1, uses.count, sizeof(struct use), heaviest_use_first);
	table_for_each(id, &uses)
		vec_push(&first[uses.rows[id].instruction].data, uses.rows[id].name);
	table_deinit(&uses.table);
}

static int hottest_first(const void *left, const void *right, void *context)
{
	const struct annotation *annotation = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	const struct weighed *first = annotation->instructions.items[a].sums;
	const struct weighed *second = annotation->instructions.items[b].sums;

	for (size_t i = 0; i < annotation->column_count; i++)
		if (first[i].weight != second[i].weight)
			return COMPARE(second[i].weight, first[i].weight);
	return COMPARE(a, b);
}

static void rank_hot(struct annotation *annotation)
{
	vec_for_each(instruction, &annotation->instructions) {
		for (size_t i = 0; instruction->sums && i < annotation->column_count; i++)
			instruction->hot |=
				annotation_percent(annotation, instruction, i) >= HOT_PERCENT;
		if (instruction->hot)
			vec_push(&annotation->hot, instruction - annotation->instructions.items);
	}
	if (annotation->hot.count)
		qsort_r(annotation->hot.items, annotation->hot.count, sizeof(uint32_t),
			hottest_first, annotation);
}

enum obstacle annotation_init(struct annotation *annotation, const struct annotation_index *index,
			      uint32_t function, const struct annotation_options *options,
			      char **why)
{
	struct binary *binary = NULL;

	*annotation = (struct annotation){
		.index = index,
		.function = function,
		.name = sampled_function_name(index, function),
		.address = sampled_function_address(index, function),
	};
	profile_init(&annotation->names);

	enum obstacle obstacle = annotation_read_code(annotation, &binary, why);

	if (obstacle)
		return obstacle;
	decode(annotation, binary);
	add_counts(annotation);
	add_data(annotation);
	rank_hot(annotation);
	annotation_draw_jumps(annotation);
	annotation_add_source(annotation, options);
	return OBSTACLE_NONE;
}

void annotation_deinit(struct annotation *annotation)
{
	vec_for_each(instruction, &annotation->instructions) {
		vec_for_each(row, &instruction->source)
			free(row->text);
		vec_free(&instruction->source);
		vec_free(&instruction->data);
		free(instruction->text);
		free(instruction->referent);
		free(instruction->sums);
	}
	vec_free(&annotation->instructions);
	vec_free(&annotation->hot);
	free(take(annotation->name));
	free(take(annotation->bytes));
	free(take(annotation->sums));
	profile_deinit(&annotation->names);
}

double annotation_percent(const struct annotation *annotation,
			  const struct annotated_instruction *instruction, size_t column)
{
	if (!instruction->sums)
		return 0;
	return percent_of(instruction->sums[column].weight, annotation->sums[column].weight);
}

double annotation_share(const struct annotation *annotation, size_t column)
{
	return percent_of(annotation->sums[column].weight,
			  annotation->index->columns.items[column].total.weight);
}
