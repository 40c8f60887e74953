#include "perfdata/format/order.h"

/* Any record fits, since its size has 16 bits. */
#define RUN_BYTES (64 << 10)
/* Past this, runs that can be read again stay in the file until their turn. */
#define COMFORTABLE_BYTES (4 << 20)
/* Past this, reading stops. It is two full rounds of 1,024 CPUs' default buffers. */
#define MAX_HELD_BYTES (1UL << 30)

void order_init(struct order *order, struct file_source *source, struct file_events *events,
		ordered_handler *handle, void *context)
{
	*order = (struct order){
		.source = source,
		.events = events,
		.handle = handle,
		.context = context,
		.open.bytes = xcalloc(RUN_BYTES, 1),
	};
}

void order_deinit(struct order *order)
{
	vec_for_each(run, &order->heap)
		free(run->bytes);
	vec_free(&order->heap);
	free(order->open.bytes);
}

static bool is_before(const struct run *a, const struct run *b)
{
	return a->time != b->time ? a->time < b->time : a->sequence < b->sequence;
}

static void heap_push(struct order *order, struct run run)
{
	size_t at = order->heap.count;

	vec_push(&order->heap, run);
	for (; at && is_before(&run, &order->heap.items[(at - 1) / 2]); at = (at - 1) / 2)
		order->heap.items[at] = order->heap.items[(at - 1) / 2];
	order->heap.items[at] = run;
}

/* Puts `run` in the place of the heap's first, and lets it sink. */
static void heap_replace_first(struct order *order, const struct run *run)
{
	struct run *runs = order->heap.items;
	size_t at = 0;

	for (size_t child = 1; child < order->heap.count; at = child, child = 2 * at + 1) {
		child += child + 1 < order->heap.count && is_before(&runs[child + 1], &runs[child]);
		if (!is_before(&runs[child], run))
			break;
		runs[at] = runs[child];
	}
	runs[at] = *run;
}

static void close_run(struct order *order)
{
	struct run run = order->open;

	if (!run.size)
		return;
	run.bytes = NULL;
	if (order->keeps_open) {
		run.bytes = memcpy(xreallocarray(NULL, run.size, 1), order->open.bytes, run.size);
		order->held_bytes += run.size;
	}
	order->held_bytes += sizeof(run);
	heap_push(order, run);
	order->open.size = 0;
	order->open.sequence++;
}

/* False at the end of the run, or if the file has changed since it was first read. */
static inline bool peek_next(const struct run *run, struct record *record)
{
	record->offset = run->offset + (run->is_unpacked ? 0 : run->done);
	return run->bytes && record_peek(reader_of(run->bytes + run->done, run->size - run->done),
					 record) == RECORD_WHOLE;
}

static void drop_first(struct order *order, struct run *run)
{
	if (run->done < run->size)
		source_damage(order->source, run->offset, "it changed while it was being read");
	order->held_bytes -= run->size + sizeof(*run);
	free(run->bytes);
	if (--order->heap.count)
		heap_replace_first(order, &order->heap.items[order->heap.count]);
}

/* The runs of many CPUs take turns, which the processor's own prefetcher does not follow. */
static void prefetch_run(const struct run *run)
{
	for (uint32_t at = run->done + 64; at < MIN(run->done + 256, run->size); at += 64)
		__builtin_prefetch(run->bytes + at);
}

/* The run that comes second, or one that is later than any. */
static struct run runner_up(const struct order *order)
{
	struct run next = { .time = UINT64_MAX, .sequence = UINT64_MAX };

	for (size_t child = 1; child < MIN(order->heap.count, 3); child++)
		if (is_before(&order->heap.items[child], &next))
			next = order->heap.items[child];
	return next;
}

/* Delivers the oldest record, and those after it in its run that are due by `time`. */
static void deliver_oldest(struct order *order, uint64_t time)
{
	struct run run = order->heap.items[0], rival = runner_up(order);
	struct record record = { .is_unpacked = run.is_unpacked };

	if (!run.bytes) {
		run.bytes = source_copy(order->source, run.offset, run.size);
		order->held_bytes += run.size;
	}
	for (bool more = peek_next(&run, &record); more;) {
		order->handle(order->context, &record);
		run.done += record.header.size;
		more = peek_next(&run, &record);
		run.time = more ? events_time_of(order->events, &record) : 0;
		if (more && (run.time > time || !is_before(&run, &rival))) {
			prefetch_run(&run);
			heap_replace_first(order, &run);
			return;
		}
	}
	drop_first(order, &run);
}

static void deliver_until(struct order *order, uint64_t time)
{
	close_run(order);
	while (order->heap.count && order->heap.items[0].time <= time)
		deliver_oldest(order, time);
}

bool order_is_full(const struct order *order)
{
	return order->held_bytes > MAX_HELD_BYTES;
}

static bool continues_run(const struct order *order, const struct record *record, uint64_t time)
{
	const struct run *run = &order->open;

	return run->size && time >= order->open_end_time &&
	       run->size + record->header.size <= RUN_BYTES &&
	       run->is_unpacked == record->is_unpacked &&
	       (run->is_unpacked || run->offset + run->size == record->offset);
}

void order_add(struct order *order, const struct record *record)
{
	uint64_t time = events_time_of(order->events, record);
	struct run *run = &order->open;

	if (!time || time == UINT64_MAX) {
		order->handle(order->context, record);
		return;
	}
	if (!continues_run(order, record, time)) {
		close_run(order);
		run->time = time;
		run->offset = record->offset;
		run->is_unpacked = record->is_unpacked;
		order->keeps_open = order->held_bytes < COMFORTABLE_BYTES || run->is_unpacked ||
				    !order->source->is_seekable;
	}
	if (order->keeps_open)
		memcpy(run->bytes + run->size, record->body.at - sizeof(record->header),
		       record->header.size);
	run->size += record->header.size;
	order->open_end_time = time;
	order->newest_time = MAX(order->newest_time, time);
}

void order_end_round(struct order *order)
{
	deliver_until(order, take_or(order->round_time, order->newest_time));
}

void order_finish(struct order *order)
{
	deliver_until(order, UINT64_MAX);
}
