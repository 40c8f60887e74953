/* -g: reads back the call stacks that BPF made. */
#include "collect/sampler/drain.h"

#include "arch/blame.h"
#include "symbols/elf/outlined_atomics.h"

/* Further up, a frame of the sampled function more likely belongs to another call of it. */
#define MOST_SKIDDED_CALLS 8

static void add_node(const void *row_key, const void *row_value, void *context)
{
	const struct stack_key *key = row_key;
	struct drain *drain = context;

	table_id(&drain->stacks, .id = *(const uint32_t *)row_value, .caller = key->caller,
		 .address = key->address);
}

int drain_stack_nodes(struct drain *drain)
{
	if (!drain->loader->bpf->rodata->settings.callers)
		return 0;
	return loader_empty(DRAINED_MAP(drain, stacks), add_node, drain);
}

/* NULL past the outermost caller. */
static const struct stack_node *node_of(const struct drain *drain, uint32_t stack)
{
	uint32_t row = table_find(&drain->stacks.table, &stack);

	return row ? &drain->stacks.rows[row] : NULL;
}

/*
 * Hardware names an instruction that ran a little before the interrupt from which the kernel
 * unwinds. Its callers are those above its own function; if that has returned, they are lost.
 */
static const struct stack_node *undo_skid(struct drain *drain, const struct stacked_samples *row)
{
	const struct stack_node *node = node_of(drain, row->stack);
	struct kernel_function function;

	if (!loader_kernel_function(drain->loader, row->ip, &function))
		function.start = function.end = 0;
	for (int calls = 0; node && calls <= MOST_SKIDDED_CALLS; calls++) {
		if (node->address >= function.start && node->address < function.end)
			return node_of(drain, node->caller);
		node = node_of(drain, node->caller);
	}
	drain->profile->info.cut_stacks += row->count;
	return NULL;
}

static bool starts_at_interrupt(const struct drain *drain, const struct stacked_samples *row)
{
	return row->stack && is_kernel_address(arch_host(), row->ip) &&
	       drain->plan->events.items[row->event].attr.sample_type & PERF_SAMPLE_CALLCHAIN;
}

/* Processes share nodes, so an address gets its meaning only here, from the row's process. */
uint32_t drain_stack(struct drain *drain, const struct stacked_samples *row)
{
	const struct stack_node *node = starts_at_interrupt(drain, row)
						? undo_skid(drain, row)
						: node_of(drain, row->stack);
	uint64_t addresses[MAX_STACK_DEPTH];
	size_t depth = 0;
	uint32_t id = 0;

	for (; node && depth < MAX_STACK_DEPTH; node = node_of(drain, node->caller))
		addresses[depth++] = node->address;
	while (depth--)
		id = table_id(&drain->profile->stacks,
			      .code = drain_code(drain, row->pid, row->time, addresses[depth]),
			      .caller = id);
	return id;
}

/*
 * Without -g, BPF took the caller of such a call from a frame record, unseen. That is right only if
 * the function has made one, and is wanted only if the function may be a lock's.
 */
static bool keeps_caller(struct drain *drain, const struct code *code)
{
	struct binary *binary =
		machine_binary_of(drain->processes->machine, drain->profile, code->dso);
	uint8_t bytes[MAX_INSTRUCTION_SIZE];
	size_t size = arch_host()->call_reach + 1;
	uint64_t address, start, end;
	struct unwind_rule rule;

	if (!binary || !binary_address(binary, code->offset, &address) ||
	    !binary_read(binary, address, bytes, size))
		return false;
	if (!inline_atomics(binary, address, bytes, size))
		return true;
	return binary_function_now(binary, address, &start, &end) == QUERY_ANSWERED &&
	       end - start <= LARGEST_LOCK_FUNCTION &&
	       binary_unwind_rule(binary, address, &rule) == QUERY_ANSWERED &&
	       rule.frame_slot < 0 && rule.return_slot == rule.frame_slot + 1;
}

uint32_t drain_outlined_stack(struct drain *drain, uint32_t id, uint32_t stack)
{
	const struct profile *profile = drain->profile;
	const struct stack *first = &profile->stacks.rows[stack];
	const struct code *code = &profile->codes.rows[id],
			  *call = &profile->codes.rows[first->code];

	if (!arch_host()->outlined_atomic || !stack || code->kernel)
		return stack;
	/* A walk from the routine begins with that very call. */
	if (drain->loader->bpf->rodata->settings.callers)
		return call->dso == code->dso &&
				       call->offset - code->offset == arch_host()->call_reach
			       ? first->caller
			       : stack;

	uint32_t row = table_find(&drain->calls.table, &id)
			       ?: table_id(&drain->calls, id, keeps_caller(drain, code));

	return drain->calls.rows[row].keeps_caller ? stack : 0;
}
