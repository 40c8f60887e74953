/* The unwind tables of a file, as the rules that BPF follows. */
#include "arch/unwind.h"
#include "symbols/binary_state.h"

#define FUNCTION_ALIGNMENT 16

_Static_assert(sizeof(struct rule_list) <= QUERY_BYTES, "rule_list");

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

/* The rule at one of the file's addresses, in the chunk that starts at `chunk`; gives its end. */
static uint64_t file_rule(struct binary *binary, struct function *function, uint64_t chunk,
			  uint64_t address, struct unwind_rule *rule)
{
	Dwarf_CFI *tables = binary_cfi(binary);
	uint64_t end = 0;
	bool covered = tables && unwind_rule_at(tables, address, rule, &end);
	bool known = in_function(binary, function, address, covered);

	if (!covered) {
		/* Between the functions of a file with tables lie padding and unnamed assembly. */
		*rule = (struct unwind_rule){ .kind = known || !tables ? UNWIND_CHAIN
								       : UNWIND_UNKNOWN };
		end = known ? function->end : address + 1;
	}
	rule->start = address - chunk;
	rule->entry = known ? (int64_t)(function->entry - chunk) : ENTRY_UNKNOWN;
	return end;
}

static bool same_rule(const struct unwind_rule *a, const struct unwind_rule *b)
{
	return a->kind == b->kind && a->frame_slot == b->frame_slot && a->offset == b->offset &&
	       a->entry == b->entry;
}

static size_t answer_rules(const struct query *query, void *answer)
{
	struct rule_list *rules = answer;
	struct function function = {};
	uint64_t chunk = query->address;

	for (uint64_t at = chunk; at - chunk < UNWIND_CHUNK_SIZE;) {
		struct unwind_rule *rule = &rules->items[rules->count];
		uint64_t end = file_rule(query->binary, &function, chunk, at, rule);

		rules->count += !rules->count || !same_rule(rule, rule - 1);
		if (end <= at)
			break;
		at = end;
	}
	return (char *)(rules->items + rules->count) - (char *)rules;
}

static bool is_well_formed(const struct rule_list *rules)
{
	if (!rules->count || rules->count > ARRAY_SIZE(rules->items) || rules->items[0].start)
		return false;
	for (const struct unwind_rule *rule = rules->items; rule < rules->items + rules->count;
	     rule++)
		if (rule->kind >= UNWIND_DENSE || rule->start >= UNWIND_CHUNK_SIZE ||
		    (rule > rules->items && rule->start <= rule[-1].start))
			return false;
	return true;
}

enum query_status binary_unwind_rules(struct binary *binary, uint64_t address,
				      struct rule_list *rules)
{
	struct query query = { answer_rules, binary, .address = address, .urgent = true };

	if (!binary->native)
		return QUERY_FAILED;
	if (query_run(&query, rules, sizeof(*rules)) == QUERY_LATE)
		return QUERY_LATE;
	return is_well_formed(rules) ? QUERY_ANSWERED : QUERY_FAILED;
}
