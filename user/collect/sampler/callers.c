#include "collect/sampler/callers.h"

#include <errno.h>

#include "base/clock.h"
#include "base/diag.h"
#include "symbols/sandbox/query.h"

#define EXPIRY_NS (100 * NS_PER_MS)
/* Where new processes never stop coming, making rules may take a tenth of a CPU, after a burst. */
#define REST_FACTOR 10
/* After this long the rest wait, so that the maps are drained and periods end on time. */
#define SLICE_NS (30 * NS_PER_MS)
#define WAKE_UP_NS 20000
#define BURST_NS (500 * NS_PER_MS * REST_FACTOR)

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
	return now_ns() < callers->slice_end ? 0 : -EAGAIN;
}

int callers_init(struct callers *callers, struct loader *loader, struct processes *processes)
{
	struct sampler *bpf = loader->bpf;

	if (!bpf->rodata->settings.callers)
		return 0;
	callers->processes = processes;
	callers->cache = unwind_cache_create(bpf_map__fd(bpf->maps.unwind_rules),
					     bpf_map__max_entries(bpf->maps.unwind_rules),
					     processes->machine);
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
	callers->slice_end = now_ns() + SLICE_NS;
	ring_buffer__consume(callers->misses);
}
