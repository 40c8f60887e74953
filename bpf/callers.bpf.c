/*
 * Callers. The kernel unwinds its own stack. A user stack is unwound here, by rules that the loader
 * takes from unwind tables when we ask. The walk ends wherever the next step would be a guess.
 */
#include "callers.h"
#include "stacks.h"
#include "vma.h"

#define WORD 8
#define LARGEST_CHAINED_FRAME (1 << 20)
#define MISS_QUEUE_SIZE (16 << 10)

ROW_MAPS(stacks, struct stack_key, __u32);
HASH_MAP(unwind_rules, struct unwind_key, struct unwind_chunk, BPF_F_NO_PREALLOC);

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, MISS_QUEUE_SIZE);
} unwind_misses SEC(".maps");

/*
 * One word for each CPU, which user memory is read into. With hardened usercopy, Linux 5.19 to 6.3
 * check a destination in vmalloc memory, such as an interrupt's stack, under a lock that the
 * interrupted code may hold. These values come from the slab allocator, whose check takes no lock.
 */
HASH_MAP(slab_words, struct word_key, __u64, BPF_F_NO_PREALLOC);

const volatile __u32 most_callers = MAX_STACK_DEPTH - 1;

struct walk {
	struct sample sample;
	struct vma stack, code; /* the mappings that were last read */
	struct unwind_miss asker;
	/* Of the frame that has been reached. */
	__u64 ip, sp, fp;
	__u64 link;	  /* the link register, which is known only in the innermost frame */
	bool sp_is_bound; /* the true stack pointer may be higher */
	bool innermost;	  /* its ip was interrupted, and is not a return address */
	/* From find_rule(). */
	struct unwind_rule rule;
	__u64 entry; /* 0 if unknown */
	__u32 count;
	__u32 last_id; /* lasts from one sample to the next */
	__u64 callers[MAX_STACK_DEPTH + 1];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct walk);
} walks SEC(".maps");

enum unwind_step {
	STEP_CUT,
	STEP_END,
	STEP_TAKEN,
};

static __always_inline __u64 *caller_slot(struct walk *walk, __u32 index)
{
	return &walk->callers[index % (MAX_STACK_DEPTH + 1)];
}

/* Sets the walk's rule and entry. False, after asking the loader, if there is no rule yet. */
__noinline int find_rule(struct walk *walk, __u64 address)
{
	if (!walk)
		return false;

	struct unwind_key key = { walk->asker.key.address_space, address & -UNWIND_CHUNK_SIZE };
	const struct unwind_chunk *chunk = bpf_map_lookup_elem(&unwind_rules, &key);
	__u32 offset = address % UNWIND_CHUNK_SIZE, at = 0;

	if (chunk && chunk->rule[0].kind == UNWIND_DENSE) {
		key.address = (address & -UNWIND_SLICE_SIZE) | UNWIND_SLICE_FLAG;
		chunk = bpf_map_lookup_elem(&unwind_rules, &key);
	}
	if (!chunk) {
		walk->asker.key.address = address;
		bpf_ringbuf_output(&unwind_misses, &walk->asker, sizeof(walk->asker), 0);
		return false;
	}
	/* Arithmetic, not a branch, or the verifier would follow each of the outcomes. */
#pragma unroll
	for (__u32 half = UNWIND_RULES / 2; half; half /= 2) {
		/* Linux 6.1 loses the bounds of `at` unless it sees them imposed. */
		barrier_var(at);

		__u32 past = chunk->rule[(at + half) % UNWIND_RULES].start - offset - 1;

		barrier_var(past);
		at |= (past >> 31) * half;
	}
	barrier_var(at);
	walk->rule = chunk->rule[at % UNWIND_RULES];
	walk->entry = walk->rule.entry == ENTRY_UNKNOWN ? 0 : address - offset + walk->rule.entry;
	return chunk->key.address == key.address && chunk->key.address_space == key.address_space;
}

/* 0 if it cannot be read. Registers and stacks can hold any address, a device's among them. */
__noinline __u64 read_word(const struct sample *sample, __u64 address, struct vma *last)
{
	if (!sample || !last)
		return 0;

	__u64 *word = bpf_map_lookup_elem(&slab_words, &WORD_KEY(sample->cpu));

	if (!word || !is_ordinary(sample, address, WORD, last))
		return 0;
	bpf_probe_read_user(word, WORD, (void *)address);
	return *word;
}

static __always_inline __u64 read_stack(struct walk *walk, __u64 address)
{
	return read_word(&walk->sample, address, &walk->stack);
}

/* The return address of a function that has not moved it, by its caller's stack pointer. */
static __always_inline __u64 return_as_called(struct walk *walk, __u64 base)
{
	if (CALL_PUSHES)
		return read_stack(walk, base - CALL_PUSHES);
	return walk->innermost ? without_signature(walk->link) : 0;
}

enum call {
	CALL_NONE,
	CALL_ELSEWHERE, /* direct, but not to the function at hand */
	CALL_INDIRECT,
	CALL_HERE,
};

/* What precedes a return address. Whatever is not a call shows that the walk has gone astray. */
static __always_inline int call_before(struct walk *walk, __u64 return_address, __u64 entry)
{
	__u64 code = read_word(&walk->sample, return_address - WORD, &walk->code);

	if (ends_in_direct_call(code))
		return direct_call_target(code, return_address) == entry ? CALL_HERE
									 : CALL_ELSEWHERE;
	return ends_in_indirect_call(code) ? CALL_INDIRECT : CALL_NONE;
}

static __always_inline __u64 chained_return(struct walk *walk)
{
	return without_signature(read_stack(walk, walk->fp + WORD));
}

/*
 * A function that has set up no frame leaves its caller's in the frame pointer, and following that
 * would skip the caller. So where the function's entry is known, a direct call must lead to it.
 */
static __always_inline bool follow_chain(struct walk *walk)
{
	__u64 top = return_as_called(walk, walk->sp + CALL_PUSHES), frame = walk->fp;

	/* A link register still holds the return address when the frame has been set up. */
	if (walk->innermost && call_before(walk, top, walk->entry) == CALL_HERE &&
	    (CALL_PUSHES || top != chained_return(walk))) {
		walk->ip = top;
		walk->sp += CALL_PUSHES;
		return true;
	}
	/* Where calls push nothing, Go keeps the frame pointer just below the stack pointer. */
	if (frame % WORD || frame + WORD - CALL_PUSHES - walk->sp > LARGEST_CHAINED_FRAME)
		return false;
	walk->ip = chained_return(walk);
	walk->fp = read_stack(walk, frame);
	walk->sp = frame + 2 * WORD;
	/* A function that saves its own return address may put it anywhere in its frame. */
	walk->sp_is_bound = !CALL_PUSHES;

	int call = call_before(walk, walk->ip, walk->entry);

	return call != CALL_NONE && (call != CALL_ELSEWHERE || !walk->entry);
}

static __always_inline bool follow_rule(struct walk *walk)
{
	const struct unwind_rule *rule = &walk->rule;
	__u64 base = 0;

	if (!CALL_PUSHES && rule->kind == UNWIND_STACK && walk->sp_is_bound)
		base = rule->frame_slot < 0 ? walk->fp - rule->frame_slot * WORD : 0;
	else if (rule->kind == UNWIND_STACK)
		base = walk->sp + rule->offset;
	else if (rule->kind == UNWIND_FRAME && walk->fp)
		base = walk->fp + rule->offset;
	else if (rule->kind == UNWIND_PLT)
		base = walk->sp +
		       (walk->ip % PLT_STUB_SIZE < (__u32)rule->offset ? WORD : 2 * WORD);
	if (base < walk->sp + CALL_PUSHES)
		return false;
	if (rule->frame_slot != FRAME_KEPT)
		walk->fp = rule->frame_slot == FRAME_LOST
				   ? 0
				   : read_stack(walk, base + rule->frame_slot * WORD);
	walk->ip = rule->return_slot == RETURN_AS_CALLED
			   ? return_as_called(walk, base)
			   : without_signature(read_stack(walk, base + rule->return_slot * WORD));
	walk->sp = base;
	walk->sp_is_bound = false;
	return call_before(walk, walk->ip, 0) != CALL_NONE;
}

/* Moves to the caller's frame. */
__noinline int unwind_step(struct walk *walk)
{
	if (!walk || !find_rule(walk, walk->ip - !walk->innermost))
		return STEP_CUT;
	if (walk->rule.kind == UNWIND_OUTERMOST)
		return STEP_END;

	bool chained = walk->rule.kind == UNWIND_CHAIN;

	/* A chain ends with a frame pointer of 0, and above it a return address that is made up. */
	if (!(chained ? follow_chain(walk) : follow_rule(walk)))
		return chained && !walk->fp ? STEP_END : STEP_CUT;
	walk->innermost = false;
	return STEP_TAKEN;
}

/* Records the next caller. */
__noinline int add_user_caller(struct walk *walk)
{
	if (!walk || walk->count >= most_callers)
		return STEP_END;

	int step = unwind_step(walk);

	if (step == STEP_TAKEN)
		*caller_slot(walk, walk->count++) = walk->ip - 1;
	return step;
}

/*
 * Hardware names an instruction that ran a little before the interrupt whose registers we have.
 * They serve if they are in the same function, or in one that it has called since.
 */
static __always_inline bool undo_skid(struct walk *walk, __u64 sampled)
{
	if (!find_rule(walk, sampled) || !walk->entry)
		return false;

	__u64 function = walk->entry;

	if (!find_rule(walk, walk->ip))
		return false;
	return walk->entry == function ||
	       (unwind_step(walk) == STEP_TAKEN && find_rule(walk, walk->ip - 1) &&
		walk->entry == function);
}

/* Sets the walk on the innermost user frame. */
static __always_inline enum unwind_step enter_user_stack(struct bpf_perf_event_data *ctx,
							 struct walk *walk, __u64 sampled)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const volatile bpf_user_pt_regs_t *regs = (void *)bpf_task_pt_regs(task);

	if (!task->mm || !regs->REGS_IP)
		return STEP_END;
	if (!regs_in_64_bit_user_code(regs))
		return STEP_CUT;
	walk->ip = regs->REGS_IP;
	walk->sp = regs->REGS_SP;
	walk->fp = regs->REGS_FP;
	walk->link = regs_link(regs);
	walk->sp_is_bound = false;
	walk->innermost = true;
	if (is_kernel_address(sampled)) {
		bool in_system_call = regs_in_system_call(regs);

		if (walk->count < most_callers)
			*caller_slot(walk, walk->count++) = regs->REGS_IP - in_system_call;
		return STEP_TAKEN;
	}
	/* Another stack pointer than the interrupt's is the one that hardware saved with the IP. */
	if (ctx->regs.REGS_SP != regs->REGS_SP && !is_kernel_address(ctx->regs.REGS_SP)) {
		walk->ip = sampled;
		walk->sp = ctx->regs.REGS_SP;
		walk->fp = ctx->regs.REGS_FP;
	}
	return walk->ip == sampled || undo_skid(walk, sampled) ? STEP_TAKEN : STEP_CUT;
}

/* The id of the stack that is one caller, by its index, below `above`; 0 if there is no room. */
__noinline __u32 intern_caller(struct walk *walk, const struct sample *sample, __u32 index,
			       __u32 above)
{
	if (!walk || !sample)
		return 0;

	__u64 address = *caller_slot(walk, index);
	/* The kernel gives return addresses. */
	struct stack_key key = { .address = address - is_kernel_address(address), .caller = above };
	void *map = ROWS_OF(stacks, sample);
	const __u32 *id = bpf_map_lookup_elem(map, &key);

	if (!id) {
		__u32 next = walk->last_id % MAX_STACK_NODES + 1;
		__u32 fresh = next << STACK_CPU_BITS | sample->cpu;

		id = row_add(map, &key, &fresh);
		if (!id)
			return 0;
		if (*id == fresh)
			walk->last_id = next;
	}
	return *id;
}

__noinline __u32 walk_callers(struct bpf_perf_event_data *ctx, const struct sample *sample)
{
	__u32 zero = 0, id = 0;
	struct walk *walk = bpf_map_lookup_elem(&walks, &zero);

	/*
	 * Linux 6.1 verifies a global function even if nothing calls it, and would then refuse this
	 * program to precise events for the sake of bpf_get_stack().
	 */
	if (!settings.callers || !walk || !sample)
		return 0;
	walk->asker.key.address_space = sample->address_space;
	walk->asker.time = sample->origin.time;
	walk->asker.pid = sample->pid;
	walk->sample = *sample;
	walk->stack = walk->code = (struct vma){};
	walk->count = 0;
	if (is_kernel_address(sample->ip)) {
		/*
		 * The flags skip one entry: the sampled instruction. In an event's own call chain
		 * it is a marker, and the interrupted instruction follows: see drain_stack().
		 */
		long bytes = bpf_get_stack(ctx, walk->callers, most_callers * WORD, 1);

		walk->count = bytes > 0 ? bytes / (__u64)WORD : 0;
	}

	int step = enter_user_stack(ctx, walk, sample->ip);

	for (__u32 i = 0; i < MAX_STACK_DEPTH && step == STEP_TAKEN; i++)
		step = add_user_caller(walk);
	if (step == STEP_CUT)
		COUNT(sample, cut_stacks, 1);

	for (__u32 i = 0; i < MAX_STACK_DEPTH && i < walk->count; i++) {
		id = intern_caller(walk, sample, walk->count - 1 - i, id);
		if (!id) {
			COUNT(sample, unplaced, 1);
			break;
		}
	}
	return id;
}
