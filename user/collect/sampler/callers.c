#include "collect/sampler/callers.h"

#include "base/clock.h"
#include "base/diag.h"
#include "symbols/sandbox/query.h"

/* Stacks share their outer frames, so a row needs few nodes of its own. */
#define NODES_PER_ROW 4
/* Further up, a frame of the sampled function more likely belongs to another call of it. */
#define MOST_SKIDDED_CALLS 8
#define EXPIRY_NS (100 * NS_PER_MS)
/* Where new processes never stop coming, making rules may take a tenth of a CPU, after a burst. */
#define REST_FACTOR 10
#define WAKE_UP_NS 20000
#define BURST_NS (500 * NS_PER_MS * REST_FACTOR)

void callers_configure(struct sampler *bpf, const struct plan *plan,
		       const struct collect_options *options)
{
	uint32_t nodes = MIN((uint64_t)plan->map_entries * NODES_PER_ROW, MAX_STACK_NODES);

	if (!bpf->rodata->settings.callers)
		return;
	bpf->rodata->most_callers = MIN(options->max_stack ?: MAX_STACK_DEPTH, MAX_STACK_DEPTH) - 1;
	bpf_map__set_max_entries(bpf->maps.stacks_0, nodes);
	bpf_map__set_max_entries(bpf->maps.stacks_1, nodes);
	bpf_map__set_max_entries(bpf->maps.unwind_rules, UNWIND_CACHE_CHUNKS);
}

static bool must_rest(const struct callers *callers)
{
	return callers->busy_until > now_ns() + BURST_NS;
}

static int64_t spent_ns(void)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID) + query_workers_cpu_ns();
}

static int serve_miss(void *context, void *record, size_t size)
{
	struct callers *callers = context;
	const struct unwind_miss *miss = record;

	if (size < sizeof(*miss) || must_rest(callers))
		return 0;

	int64_t start = spent_ns();

	processes_meet(callers->processes, miss->pid, miss->time, miss->key.address);
	unwind_cache_fill(callers->cache, miss);

	/* A worker that ends takes its time out of the sum. */
	int64_t spent = spent_ns() - start;
	uint64_t cost = MAX(spent, 0) + WAKE_UP_NS;

	callers->busy_until = MAX(now_ns(), callers->busy_until) + cost * REST_FACTOR;
	return 0;
}

int callers_init(struct callers *callers, struct loader *loader, struct processes *processes)
{
	struct sampler *bpf = loader->bpf;

	if (!bpf->rodata->settings.callers)
		return 0;
	callers->processes = processes;
	callers->cache =
		unwind_cache_create(bpf_map__fd(bpf->maps.unwind_rules), processes->machine);
	callers->misses =
		ring_buffer__new(bpf_map__fd(bpf->maps.unwind_misses), serve_miss, callers, NULL);
	if (!callers->misses)
		return fail(
			"cannot map the queue for -g: %m. Check the limits on memory and files.");
	return 0;
}

void callers_deinit(struct callers *callers)
{
	ring_buffer__free(take(callers->misses));
	unwind_cache_destroy(take(callers->cache));
}

int callers_fd(const struct callers *callers)
{
	return callers->misses && !must_rest(callers) ? ring_buffer__epoll_fd(callers->misses) : -1;
}

void callers_serve(struct callers *callers)
{
	uint64_t now = now_ns();

	if (!callers->misses)
		return;
	if (now - callers->last_expiry >= EXPIRY_NS || callers->processes->code_replaced) {
		unwind_cache_expire(callers->cache, now);
		callers->last_expiry = now;
	}
	ring_buffer__consume(callers->misses);
}

static void add_node(const void *row_key, const void *row_value, void *context)
{
	const struct stack_key *key = row_key;
	struct drain *drain = context;

	table_id(&drain->stacks, .id = *(const uint32_t *)row_value, .caller = key->caller,
		 .address = key->address);
}

int callers_drain(struct drain *drain)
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
