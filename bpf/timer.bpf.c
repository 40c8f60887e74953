/*
 * The timer engine. An interrupt lands beside the instruction that was stalling, and a recipe
 * recomputes that instruction's address from the registers.
 */
#include "callers.h"
#include "lines.h"
#include "recipe.h"

HASH_MAP(recipes, __u64, struct recipe, BPF_F_NO_PREALLOC);

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, PAGE_SIZE);
} misses SEC(".maps");

/* With room to spare, as the verifier cannot see that an offset and a size add up to the window. */
struct scratch {
	struct miss miss;
	__u8 spare[MISS_WINDOW_SIZE];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct scratch);
} timer_scratch SEC(".maps");

/* The loader fills this in before it runs replay_miss(). */
struct {
	struct miss miss;
	struct recipe recipe;
} OWN_LINES late;

/* By the mode of the sample, never by the address, which the target's registers supply. */
static __always_inline long read_memory(const struct sample *sample, void *into, __u32 size,
					__u64 address)
{
	if (is_kernel_address(sample->ip))
		return bpf_probe_read_kernel(into, size, (void *)address);
	return bpf_probe_read_user(into, size, (void *)address);
}

/* The CPU itself reads the IP's page, but the page beside it may be a device's. */
__noinline int may_read_window(const struct sample *sample, __u32 size)
{
	struct vma vma = {};

	if (!sample)
		return false;

	__u64 first = sample->ip - WINDOW_BEFORE, last = first + size - 1;

	if (is_kernel_address(sample->ip) || first / PAGE_SIZE == last / PAGE_SIZE)
		return true;
	return is_ordinary(sample, first / PAGE_SIZE == sample->ip / PAGE_SIZE ? last : first, 1,
			   &vma);
}

/* Reads `size` bytes of the window, or those that are on the IP's page. The others are zeros. */
static __always_inline bool read_window(struct miss *miss, __u32 size)
{
	const struct sample *sample = &miss->sample;
	__u64 first = sample->ip - WINDOW_BEFORE, in_page = sample->ip % PAGE_SIZE;
	__u64 start = in_page < WINDOW_BEFORE ? WINDOW_BEFORE - in_page : 0;
	__u64 end = WINDOW_BEFORE + PAGE_SIZE - in_page;

	if (!may_read_window(sample, size)) {
		__builtin_memset(miss->code, 0, sizeof(miss->code));
	} else if (!read_memory(sample, miss->code, size, first)) {
		miss->start = 0;
		miss->end = size;
		return true;
	}
	miss->start = start;
	miss->end = end < size ? end : size;

	__u64 length = miss->end - start;

	barrier_var(start);
	barrier_var(length);
	return start <= WINDOW_BEFORE && length <= MISS_WINDOW_SIZE &&
	       !read_memory(sample, miss->code + start, length, first + start);
}

static __always_inline __u64 window_key(const struct miss *miss)
{
	const __u64 *words = (const __u64 *)miss->code;
	__u64 key = miss->sample.ip & (KERNEL_BIT | (PAGE_SIZE - 1));

	key = hash_mix(0, key);
#pragma unroll
	for (__u32 i = 0; i < WINDOW_SIZE / sizeof(*words); i++)
		key = hash_mix(key, words[i]);
	return key;
}

/* Of the kernel's memory, only the task's own stack is known to be ordinary. */
__noinline int may_load(const struct sample *sample, __u64 address, __u32 size)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct vma vma = {};

	if (!sample || sample->late)
		return false;
	if (is_kernel_address(sample->ip))
		return address >= (__u64)task->stack && address < (__u64)bpf_task_pt_regs(task);
	return is_ordinary(sample, address, size, &vma);
}

static __always_inline bool is_lost(const struct miss *miss, __u8 value)
{
	return miss->lost >> value % VALUE_COUNT & 1;
}

__noinline int run_step(struct miss *miss, const struct recipe_step *step, __u32 index)
{
	if (!miss || !step)
		return 0;

	__u64 value = step_sum(step, miss->values), address = without_tag(value), size = step->size;
	__u32 result = (FIRST_STEP_VALUE + index) % VALUE_COUNT;

	barrier_var(size);
	if (is_lost(miss, step->base) || is_lost(miss, step->index) ||
	    (step->load && (!may_load(&miss->sample, address, size) || size > sizeof(value) ||
			    read_memory(&miss->sample, &value, size, address))))
		miss->lost |= 1ULL << result;
	miss->values[result] = step_extend(step, value);
	return 0;
}

__noinline int compare_again(struct miss *miss, const struct recipe_comparison *comparison)
{
	if (!miss || !comparison || !comparison->left.size)
		return 0;

	const __u64 *operands = &miss->values[FIRST_STEP_VALUE];

	miss->lost = 0;
	run_step(miss, &comparison->left, 0);
	run_step(miss, &comparison->right, 1);
	if (!miss->lost)
		miss->flags = FLAGS_COMPARED |
			      comparison_flag_state(operands[0], operands[1], comparison->left.size,
						    comparison->subtracts);
	return 0;
}

/* A sample has one fate, however many lines it touched. */
static __always_inline int joint_fate(int a, int b)
{
	if (a == FATE_DROPPED || b == FATE_DROPPED)
		return FATE_DROPPED;
	return a == FATE_SHARED ? a : b;
}

__noinline int count_access(const struct miss *miss, const struct recipe_access *access,
			    bool nearby)
{
	if (!miss || !access)
		return FATE_DROPPED;

	struct touch touch = {
		.address = without_tag(miss->values[access->address % VALUE_COUNT]),
		.ip = miss->sample.ip + access->ip,
		.kind = access->kind,
		.done = access->done,
		.nearby = nearby,
		.caller = miss->caller,
	};

	/* The target supplies that register, and must not pass its access off as the kernel's. */
	if (access->outlined && !is_kernel_address(linked_call(miss->values)))
		touch.ip = linked_call(miss->values);
	if (access->whole_line)
		touch.address &= -LINE_SIZE;

	__u32 room = LINE_SIZE - touch.address % LINE_SIZE;

	if (is_lost(miss, access->address) || touch.address < PAGE_SIZE ||
	    (access->range && access->size > room) ||
	    (is_kernel_address(touch.address) && !is_kernel_address(touch.ip)))
		return FATE_ADDRESS_LOST;
	touch.size = access->size < room ? access->size : room;

	int fate = count_touch(&miss->sample, &touch);

	if (access->size <= room)
		return fate;
	touch.address += room;
	touch.size = access->size - room;
	return joint_fate(fate, count_touch(&miss->sample, &touch));
}

/* Code with the same key may differ further off, as two builds of one program do. */
__noinline int is_in_place(const struct sample *sample, const struct recipe_nearby *nearby)
{
	if (!sample || !nearby)
		return false;

	__u64 address = sample->ip + nearby->access.ip, size = nearby->code_size, code = 0;
	bool on_page = ((address ^ sample->ip) | ((address + size - 1) ^ sample->ip)) < PAGE_SIZE;

	if (!on_page && !may_load(sample, address, size))
		return false;
	barrier_var(size);
	return size <= sizeof(code) && !bpf_probe_read_user(&code, size, (void *)address) &&
	       code == nearby->code;
}

/* The user's registers, if the sample is in a system call; else NULL. */
static __always_inline const volatile bpf_user_pt_regs_t *
system_call_of(const struct sample *sample)
{
	if (sample->late || !is_kernel_address(sample->ip))
		return NULL;

	struct task_struct *task = bpf_get_current_task_btf();
	const volatile bpf_user_pt_regs_t *regs = (void *)bpf_task_pt_regs(task);

	return task->mm && regs_in_system_call(regs) ? regs : NULL;
}

/* Where no callers are walked, this still tells the user what led into the kernel. */
static __always_inline __u64 system_call_site(const struct sample *sample)
{
	const volatile bpf_user_pt_regs_t *regs = settings.callers ? NULL : system_call_of(sample);

	return regs ? regs->REGS_IP : 0;
}

static __always_inline void look_for_futex(const struct sample *sample)
{
	const volatile bpf_user_pt_regs_t *regs = system_call_of(sample);
	__u64 word = regs ? regs_futex(regs) : 0;

	if (word)
		count_futex(sample, without_tag(word));
}

static __always_inline int count_accesses(struct miss *miss, const struct recipe *recipe)
{
	int fate = recipe->fate;

	miss->lost = 0;
	miss->sample.store_spacing = recipe->store_spacing;
	for (__u32 i = 0; i < RECIPE_STEPS && i < recipe->step_count; i++)
		run_step(miss, &recipe->step[i], i);
	/* An evicted recipe's memory can be reused at once. */
	if (recipe->key != miss->key && recipe->key != FELL_IN_KEY(miss->key))
		return FATE_UNDECODED;
	miss->caller = recipe->caller && !is_lost(miss, recipe->caller)
			       ? without_signature(miss->values[recipe->caller % VALUE_COUNT])
			       : system_call_site(&miss->sample);
#pragma unroll
	for (__u32 i = 0; i < RECIPE_ACCESSES; i++)
		if (i < recipe->access_count)
			fate = joint_fate(fate, count_access(miss, &recipe->access[i], false));

	/* What is private without an access is a push, a pop, a call or a return. */
	bool storing = (fate == FATE_PRIVATE ||
			(fate == FATE_SHARED && !last_line_was_taken(&miss->sample))) &&
		       (!recipe->access_count || recipe->access[0].kind & ACCESS_STORE);
	__u32 first = bpf_get_prandom_u32();

	/* The stall counts against one shared store only, so each gets its turn to be first. */
	miss->sample.storing = storing;
#pragma unroll
	for (__u32 i = 0; i < RECIPE_NEARBY; i++) {
		__u32 index = (first + i) % RECIPE_NEARBY;

		if (index < recipe->nearby_count && !miss->sample.late &&
		    is_in_place(&miss->sample, &recipe->nearby[index]) &&
		    count_access(miss, &recipe->nearby[index].access, true) == FATE_SHARED &&
		    last_line_was_taken(&miss->sample))
			miss->sample.storing = false;
	}
	miss->sample.storing = storing;
	return fate;
}

/* `recipe` is NULL for code that could not be read. */
static __always_inline void count_sample(struct miss *miss, const struct recipe *recipe)
{
	struct sample *sample = &miss->sample;
	bool lines = settings.timer_lines && !sample->event;
	int fate = FATE_CODE;

	if (settings.timer_hits)
		fate = count_hit(sample, sample->ip + (recipe ? recipe->blame : 0));
	if (lines && fate == FATE_DROPPED)
		COUNT(sample, unplaced, 1);
	if (lines)
		fate = recipe ? count_accesses(miss, recipe) : FATE_UNDECODED;
	if (lines && !sample->late && !is_kernel_address(sample->ip))
		visit_watch(sample);
	/* On a shared line of the kernel's, the sample already has its cost. */
	if (lines && fate != FATE_SHARED)
		look_for_futex(sample);
	sample_end(sample, fate);
}

SEC("perf_event")
int on_timer(struct bpf_perf_event_data *ctx)
{
	__u32 zero = 0;
	struct miss *miss = bpf_map_lookup_elem(&timer_scratch, &zero);
	const struct recipe *recipe = NULL;

	if (!miss || !sample_begin(ctx, &miss->sample))
		return 0;
	sample_callers(ctx, &miss->sample);

	/* The decoder knows only 64-bit code. */
	if ((regs_in_64_bit_user_code(&ctx->regs) || is_kernel_address(miss->sample.ip)) &&
	    read_window(miss, WINDOW_SIZE)) {
		read_registers(&ctx->regs, &bpf_get_current_task_btf()->thread, miss->values);
		miss->key = window_key(miss);
		miss->flags = regs_flag_state(&ctx->regs);
		recipe = bpf_map_lookup_elem(&recipes, &miss->key);
		if (recipe)
			compare_again(miss, &recipe->comparison);
		if (recipe && has_fallen_in(miss, recipe)) {
			__u64 key = FELL_IN_KEY(miss->key);

			recipe = bpf_map_lookup_elem(&recipes, &key);
		}
		if (!recipe) {
			if (!read_window(miss, MISS_WINDOW_SIZE) ||
			    bpf_ringbuf_output(&misses, miss, MISS_SIZE, 0))
				sample_end(&miss->sample, FATE_DROPPED);
			return 0;
		}
	}
	count_sample(miss, recipe);
	return 0;
}

/* The loader runs this for each miss, so that one piece of code counts every sample. */
SEC("raw_tp")
int replay_miss(void *ctx)
{
	late.miss.sample.late = true;
	count_sample(&late.miss, &late.recipe);
	return 0;
}
