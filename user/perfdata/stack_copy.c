#include "perfdata/stack_copy.h"

#include "arch/instruction.h"
#include "symbols/elf/binary.h"

#define WORD ((int)sizeof(uint64_t))
#define LARGEST_CHAINED_FRAME (1 << 20)

/* 0 if it was not recorded. */
static uint64_t user_register(const struct placed_sample *sample, int number)
{
	uint64_t mask = sample->attr->sample_regs_user, bit = 1ULL << number;
	struct reader values = sample->fields.user_registers;

	read_array(&values, __builtin_popcountll(mask & (bit - 1)), WORD);
	return mask & bit ? read_u64(&values) : 0;
}

static void find_call(struct cached_rule *cached, struct binary *binary, uint64_t last)
{
	const struct arch *arch = binary_arch(binary);
	uint8_t bytes[UINT8_MAX + 1];
	struct code_bytes code = { last - arch->call_reach, arch->call_reach + 1, bytes, arch };
	struct instruction call;

	if (!binary_read(binary, code.start, bytes, code.size))
		return;
	for (uint64_t at = code.start; at < last; at++) {
		if (!instruction_decode(&call, &code, at) || call.flow != FLOW_CALL ||
		    at + call.length != last + 1)
			continue;
		cached->ends_call = true;
		cached->callee = call.target ? (int64_t)(call.target - last) : cached->callee;
	}
}

static void fill_rule(struct cached_rule *cached, struct threads *threads)
{
	const struct code *code = &threads->profile->codes.rows[cached->code];
	struct binary *binary = machine_binary_of(threads->machine, threads->profile, code->dso);
	bool is_jit = threads->profile->dsos.rows[code->dso].kind == DSO_JIT;
	uint64_t address;

	if (binary && binary_address(binary, code->offset, &address)) {
		cached->rule = binary_await_unwind_rule(binary, address);
		find_call(cached, binary, address);
		return;
	}
	cached->rule = (struct unwind_rule){ .kind = is_jit ? UNWIND_CHAIN : UNWIND_UNKNOWN,
					     .entry = ENTRY_UNKNOWN };
	cached->ends_call = true;
}

/* All zeros unless the address holds code. */
static struct cached_rule rule_at(const struct stack_walk *walk, uint64_t address)
{
	struct threads *threads = walk->threads;

	if (!threads_is_user_code(threads, walk->sample->thread, address))
		return (struct cached_rule){};

	uint32_t code = threads_code(threads, walk->sample->thread, address);
	uint32_t known = threads->rules.count;
	struct cached_rule *cached = table_get(&threads->rules, .code = code);

	if (threads->rules.count > known)
		fill_rule(cached, threads);
	return *cached;
}

/* The caller's stack pointer; or 0. */
static uint64_t frame_base(const struct stack_walk *walk, const struct unwind_rule *rule)
{
	uint64_t into_stub = walk->ip % walk->threads->host->arch->stub_size;

	switch (rule->kind) {
	case UNWIND_STACK:
		return walk->sp + rule->offset;
	case UNWIND_FRAME:
		return walk->fp ? walk->fp + rule->offset : 0;
	case UNWIND_PLT:
		return walk->sp + (into_stub < (uint32_t)rule->offset ? WORD : 2 * WORD);
	default:
		return 0;
	}
}

static bool read_stack(const struct stack_walk *walk, uint64_t address, uint64_t *word)
{
	struct reader copy = walk->sample->fields.user_stack;

	read_bytes(&copy, address - walk->copied_from);
	*word = read_u64(&copy);
	return !copy.overrun;
}

static enum stack_state follow_rule(struct stack_walk *walk, const struct unwind_rule *rule)
{
	uint64_t base = frame_base(walk, rule), slot = base + (int64_t)rule->frame_slot * WORD;
	const struct arch *arch = walk->threads->host->arch;
	int64_t saved_at = rule->return_slot ? rule->return_slot * WORD : -arch->call_pushes;
	uint64_t returns_to = take_or(walk->link, 0);

	if (saved_at ? base <= walk->sp : base < walk->sp || !returns_to)
		return STACK_CUT;
	if (saved_at && !read_stack(walk, base + saved_at, &returns_to))
		return STACK_TOO_DEEP;
	/* An epilogue's rule still names the slot after the register has been popped from it. */
	if (rule->frame_slot == FRAME_LOST)
		walk->fp = 0;
	else if (rule->frame_slot != FRAME_KEPT && slot >= walk->sp)
		read_stack(walk, slot, &walk->fp);
	walk->sp = base;
	walk->ip = (returns_to & ~arch->signature_bits) - 1;
	walk->here = rule_at(walk, walk->ip);
	return walk->here.ends_call ? STACK_GOES_ON : STACK_CUT;
}

/*
 * A function that has set up no frame leaves its caller's in the frame pointer, and following that
 * would skip the caller. So where the function's entry is known, a direct call must lead to it.
 */
static enum stack_state follow_chain(struct stack_walk *walk)
{
	const struct unwind_rule on_top = { .kind = UNWIND_STACK,
					    .offset = walk->threads->host->arch->call_pushes };
	static const struct unwind_rule in_frame = {
		.kind = UNWIND_FRAME, .offset = 2 * WORD, .frame_slot = -2, .return_slot = -1
	};
	uint64_t entry =
		walk->here.rule.entry == ENTRY_UNKNOWN ? 0 : walk->ip + walk->here.rule.entry;
	struct stack_walk frameless = *walk;

	if (entry && walk->sp == walk->copied_from &&
	    follow_rule(&frameless, &on_top) == STACK_GOES_ON &&
	    frameless.ip + frameless.here.callee == entry) {
		*walk = frameless;
		return STACK_GOES_ON;
	}

	bool plausible = walk->fp % WORD == 0 && walk->fp - walk->sp <= LARGEST_CHAINED_FRAME;
	enum stack_state state = plausible ? follow_rule(walk, &in_frame) : STACK_CUT;

	if (state == STACK_GOES_ON && entry && walk->here.callee &&
	    walk->ip + walk->here.callee != entry)
		state = STACK_CUT;
	/* A chain ends with a frame pointer of 0, and above it a return address that is made up. */
	return state == STACK_CUT && !walk->fp ? STACK_ENDED : state;
}

bool stack_walk_begin(struct stack_walk *walk, struct threads *threads,
		      const struct placed_sample *sample)
{
	const struct arch *arch = threads->host->arch;

	if (!sample->fields.user_registers.left || !arch->unwind_rule)
		return false;
	*walk = (struct stack_walk){ threads, sample,
				     .ip = user_register(sample, arch->perf_registers.ip),
				     .sp = user_register(sample, arch->perf_registers.sp),
				     .fp = user_register(sample, arch->perf_registers.fp) };
	if (!arch->call_pushes)
		walk->link = user_register(sample, arch->perf_registers.link);
	walk->copied_from = walk->sp;
	walk->here = rule_at(walk, walk->ip);
	return walk->ip && walk->sp && !is_kernel_address(arch, walk->ip);
}

bool stack_walk_next(struct stack_walk *walk)
{
	struct unwind_rule rule = walk->here.rule;

	if (rule.kind == UNWIND_OUTERMOST)
		walk->state = STACK_ENDED;
	else
		walk->state =
			rule.kind == UNWIND_CHAIN ? follow_chain(walk) : follow_rule(walk, &rule);
	return walk->state == STACK_GOES_ON;
}
