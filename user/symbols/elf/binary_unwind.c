/* The unwind tables of a file, as the rules that BPF follows. */
#include "arch/instruction.h"
#include "symbols/elf/binary_private.h"

#define FUNCTION_ALIGNMENT 16
#define MAX_LEAF_BYTES 4096

/*
 * On a busy host each question waits its turn for a CPU, so one answer has the rules of a whole
 * block, or of as many of its chunks as fit. Those of each chunk start at 0 again.
 */
struct block_rules {
	size_t count;
	struct unwind_rule items[(QUERY_BYTES - sizeof(size_t)) / sizeof(struct unwind_rule)];
};

struct kept_rules {
	uint64_t serial, address;
	struct block_rules rules;
};

static Dwarf_CFI *binary_cfi(struct binary *binary)
{
	if (!binary->has_cfi)
		binary->cfi = dwarf_getcfi_elf(binary_elf(binary));
	binary->has_cfi = true;
	return binary->cfi;
}

/* The function last found. A search reads the file, so it is not repeated for each rule. */
struct function {
	uint64_t entry, end;
	bool chained; /* it has no table */
};

static bool in_function(struct binary *binary, struct function *function, uint64_t address,
			bool covered)
{
	/* Where no table covers it, code begins on a boundary or straight after more of its kind.
	 */
	bool may_begin = covered || address % FUNCTION_ALIGNMENT == 0 ||
			 (function->chained && address == function->end);
	struct function found = { .chained = !covered };

	if (address >= function->end && may_begin &&
	    binary_function(binary, address, &found.entry, &found.end))
		*function = found;
	return address < function->end && address - function->entry < INT32_MAX;
}

/*
 * Whether the function returns without ever moving the stack or frame pointer, so that its return
 * address stays where the call left it. The chain of frame pointers would skip its caller.
 */
static bool is_frameless(struct binary *binary, const struct function *function)
{
	const struct arch *arch = binary->arch;
	uint64_t pointers = 1ULL << arch->stack_register | 1ULL << arch->frame_register;
	uint64_t link = arch->call_pushes ? 0 : 1ULL << arch->link_register;
	uint8_t bytes[MAX_LEAF_BYTES];
	struct code_bytes code = { function->entry, function->end - function->entry, bytes, arch };
	struct instruction instruction;
	bool returns = false;

	if (code.size > sizeof(bytes) || !binary_read(binary, code.start, bytes, code.size))
		return false;
	for (uint64_t at = code.start; at < function->end; at += instruction.length) {
		if (!instruction_decode(&instruction, &code, at))
			return false;
		if (instruction.flow == FLOW_RETURN)
			returns |= instruction.uses_stack || link >> instruction.source & 1;
		else if (instruction.writes & (pointers | link) || instruction.uses_stack)
			return false;
	}
	return returns;
}

/* The rule at one of the file's addresses, in the chunk that starts at `chunk`; gives its end. */
static uint64_t file_rule(struct binary *binary, struct function *function, uint64_t chunk,
			  uint64_t address, struct unwind_rule *rule)
{
	Dwarf_CFI *tables = binary_cfi(binary);
	uint64_t end = 0;
	bool covered = tables && binary->arch->unwind_rule(tables, address, rule, &end);
	bool known = in_function(binary, function, address, covered);

	if (!covered) {
		/* Between the functions of a file with tables lie padding and unnamed assembly. */
		*rule = (struct unwind_rule){ .kind = known || !tables ? UNWIND_CHAIN
								       : UNWIND_UNKNOWN };
		if (known && is_frameless(binary, function))
			*rule = (struct unwind_rule){ .kind = UNWIND_STACK,
						      .offset = binary->arch->call_pushes };
		end = known ? function->end : address + 1;
	}
	rule->start = address - chunk;
	rule->entry = known ? (int64_t)(function->entry - chunk) : ENTRY_UNKNOWN;
	return end;
}

static bool same_rule(const struct unwind_rule *a, const struct unwind_rule *b)
{
	return a->kind == b->kind && a->frame_slot == b->frame_slot &&
	       a->return_slot == b->return_slot && a->offset == b->offset && a->entry == b->entry;
}

static void add_chunk(struct block_rules *rules, struct binary *binary, uint64_t chunk)
{
	struct function function = {};

	for (uint64_t at = chunk; at - chunk < UNWIND_CHUNK_SIZE;) {
		struct unwind_rule *rule = &rules->items[rules->count];
		uint64_t end = file_rule(binary, &function, chunk, at, rule);

		rules->count += at == chunk || !same_rule(rule, rule - 1);
		if (end <= at)
			return;
		at = end;
	}
}

static void add_block(struct block_rules *rules, struct binary *binary, uint64_t address)
{
	for (uint64_t into = 0; into < UNWIND_BLOCK_SIZE &&
				rules->count + UNWIND_CHUNK_SIZE <= ARRAY_SIZE(rules->items);
	     into += UNWIND_CHUNK_SIZE)
		add_chunk(rules, binary, address + into);
}

/* An answer that came too late is asked for again, and must not be as slow the second time. */
static size_t answer_rules(const struct query *query, void *answer)
{
	static struct kept_rules answered;
	struct block_rules *rules = answer;

	if (answered.serial == query->file.serial && answered.address == query->address) {
		*rules = answered.rules;
	} else {
		add_block(rules, query->file.binary, query->address);
		answered = (struct kept_rules){ query->file.serial, query->address, *rules };
	}
	return (char *)(rules->items + rules->count) - (char *)rules;
}

/* False unless the answer has that chunk, and it is well formed. Rising starts bound its size. */
static bool copy_chunk(struct rule_list *rules, const struct block_rules *block, uint64_t index)
{
	uint64_t chunks = 0;

	rules->count = 0;
	for (size_t i = 0; i < MIN(block->count, ARRAY_SIZE(block->items)); i++) {
		const struct unwind_rule *rule = &block->items[i];

		chunks += !rule->start;
		if (chunks != index + 1)
			continue;
		if (rule->kind >= UNWIND_DENSE || rule->start >= UNWIND_CHUNK_SIZE ||
		    (rules->count && rule->start <= rule[-1].start))
			return false;
		rules->items[rules->count++] = *rule;
	}
	return rules->count;
}

enum query_status binary_unwind_rules(struct binary *binary, uint64_t address,
				      struct rule_list *rules)
{
	static struct kept_rules last;
	struct query query = { answer_rules, binary_for_query(binary), .address = address,
			       .urgent = true };
	uint64_t into = address - last.address;

	if (binary->arch != arch_host())
		return QUERY_FAILED;
	if (last.serial == binary->serial && into % UNWIND_CHUNK_SIZE == 0 &&
	    copy_chunk(rules, &last.rules, into / UNWIND_CHUNK_SIZE))
		return QUERY_ANSWERED;
	last.serial = binary->serial;
	last.address = address;
	if (query_run(&query, &last.rules, sizeof(last.rules)) == QUERY_LATE)
		return QUERY_LATE;
	return copy_chunk(rules, &last.rules, 0) ? QUERY_ANSWERED : QUERY_FAILED;
}

static size_t answer_rule(const struct query *query, void *answer)
{
	struct binary *binary = query->file.binary;
	Dwarf_CFI *tables = binary_cfi(binary);
	uint64_t end;

	if (tables)
		binary->arch->unwind_rule(tables, query->address, answer, &end);
	return sizeof(struct unwind_rule);
}

enum query_status binary_unwind_rule(struct binary *binary, uint64_t address,
				     struct unwind_rule *rule)
{
	struct query query = { answer_rule, binary_for_query(binary), .address = address,
			       .urgent = true };

	return binary->arch == arch_host() ? query_run(&query, rule, sizeof(*rule)) : QUERY_FAILED;
}

static size_t answer_full_rule(const struct query *query, void *answer)
{
	struct function function = {};

	in_function(query->file.binary, &function, query->address, true);
	file_rule(query->file.binary, &function, query->address, query->address, answer);
	return sizeof(struct unwind_rule);
}

struct unwind_rule binary_await_unwind_rule(struct binary *binary, uint64_t address)
{
	struct query query = { answer_full_rule, binary_for_query(binary), .address = address };
	struct unwind_rule rule = { .kind = UNWIND_UNKNOWN };

	if (binary->arch->unwind_rule)
		query_run(&query, &rule, sizeof(rule));
	return rule;
}
