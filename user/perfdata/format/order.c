#include "perfdata/format/order.h"

/* Any record fits, since its size has 16 bits. */
#define RUN_BYTES (64 << 10)
/* Past this, runs that can be read again stay in the file until their turn. */
#define COMFORTABLE_BYTES (4 << 20)
/* Past either, reading stops running ahead. */
#define MAX_AHEAD_BYTES (8 << 20)
#define MAX_BACKLOG 65536

void order_init(struct order *order, struct file_source *source, struct file_events *events,
		struct order_handler handler)
{
	*order = (struct order){
		.source = source,
		.events = events,
		.handler = handler,
		.open.bytes = xcalloc(RUN_BYTES, 1),
	};
}

void order_deinit(struct order *order)
{
	vec_free(&order->heap);
	vec_free(&order->backlog);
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
	vec_push(&order->backlog, run);
	order->open.size = 0;
	order->open.sequence++;
}

static void drop_first(struct order *order, struct run *run)
{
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

/*
 * Passes over the kernel's records while their times do not fall from `*time` or exceed `latest`,
 * and updates `*time`. Gives the time of the record at which it stopped, or 0 if there is none.
 */
static __attribute__((flatten)) uint64_t
pass_rising(struct file_events *events, struct reader *bytes, uint64_t *time, uint64_t latest)
{
	struct reader rest = *bytes;
	uint64_t last = *time, next = 0;
	struct record record;

	while (record_peek(rest, &record) == RECORD_WHOLE && record.header.type < RECORD_ATTR) {
		next = events_time_of(events, &record);
		if (next < last || next > latest)
			break;
		last = take_or(next, 0);
		read_bytes(&rest, record.header.size);
	}
	*bytes = rest;
	*time = last;
	return next;
}

/* Passes over the run's next record, and those after it that are due by `latest`. */
static void pass_due(struct order *order, struct run *run, uint64_t latest)
{
	struct reader rest = reader_of(run->bytes + run->done, run->size - run->done);
	struct record first;
	uint64_t last = run->time;

	if (run->end_time <= latest || record_peek(rest, &first) != RECORD_WHOLE) {
		run->done = run->size;
		return;
	}
	read_bytes(&rest, first.header.size);
	run->time = pass_rising(order->events, &rest, &last, latest);
	run->done = run->size - rest.left;
}

static void deliver_oldest(struct order *order, uint64_t time)
{
	struct run run = order->heap.items[0], rival = runner_up(order);
	uint32_t start = run.done;

	if (!run.bytes) {
		run.bytes = source_copy(order->source, run.offset, run.size);
		order->held_bytes += run.size;
	}
	if (!run.bytes) {
		source_damage(order->source, run.offset, FILE_CHANGED);
		drop_first(order, &run);
		return;
	}
	/* Of two records with one time, that of the earlier run comes first. */
	pass_due(order, &run, MIN(time, rival.time - (rival.sequence < run.sequence)));
	order->handler.handle(order->handler.context,
			      &(struct record_span){ run.bytes + start, run.done - start,
						     run.is_unpacked,
						     run.offset + (run.is_unpacked ? 0 : start) });
	if (run.done == run.size) {
		drop_first(order, &run);
	} else {
		prefetch_run(&run);
		heap_replace_first(order, &run);
	}
}

static void work_off_backlog(struct order *order, bool may_lag)
{
	while (order->backlog_done < order->backlog.count) {
		struct run next = order->backlog.items[order->backlog_done];

		if (next.size)
			heap_push(order, next);
		while (!next.size && order->heap.count && order->heap.items[0].time <= next.time) {
			if (may_lag && order->handler.is_busy(order->handler.context))
				return;
			deliver_oldest(order, next.time);
		}
		order->backlog_done++;
	}
	order->backlog.count = order->backlog_done = 0;
}

static void deliver(struct order *order, bool may_lag)
{
	/* Damage that is found during a delivery is already in its turn. */
	if (take_or(order->is_delivering, true))
		return;
	work_off_backlog(order, may_lag && order->held_bytes < MAX_AHEAD_BYTES &&
					order->backlog.count < MAX_BACKLOG);
	order->is_delivering = false;
}

void order_catch_up(struct order *order)
{
	deliver(order, false);
}

static void make_due(struct order *order, uint64_t time)
{
	close_run(order);
	vec_push(&order->backlog, (struct run){ .time = time });
}

static bool continues_run(const struct order *order, const struct record *record, uint64_t time)
{
	const struct run *run = &order->open;

	return run->size && time >= run->end_time && run->size + record->header.size <= RUN_BYTES &&
	       run->is_unpacked == record->is_unpacked &&
	       (run->is_unpacked || run->offset + run->size == record->offset);
}

size_t order_add(struct order *order, const struct record *record, struct reader following)
{
	uint64_t time = events_time_of(order->events, record);
	struct record_span span = span_of(record);
	struct run *run = &order->open;

	if (!time || time == UINT64_MAX) {
		order_catch_up(order);
		order->handler.handle(order->handler.context, &span);
		return span.size;
	}
	if (!continues_run(order, record, time)) {
		close_run(order);
		deliver(order, true);
		run->time = time;
		run->offset = record->offset;
		run->is_unpacked = record->is_unpacked;
		order->keeps_open = order->held_bytes < COMFORTABLE_BYTES || run->is_unpacked ||
				    !order->source->is_seekable;
	}
	following.left = MIN(following.left, RUN_BYTES - run->size - span.size);
	pass_rising(order->events, &following, &time, UINT64_MAX - 1);
	span.size = following.at - span.bytes;
	if (order->keeps_open)
		memcpy(run->bytes + run->size, span.bytes, span.size);
	run->size += span.size;
	run->end_time = time;
	order->newest_time = MAX(order->newest_time, time);
	return span.size;
}

void order_end_round(struct order *order)
{
	make_due(order, take_or(order->round_time, order->newest_time));
	/* Running ahead of rounds that fit in memory would only have them read twice. */
	deliver(order, !order->keeps_open);
}

void order_finish(struct order *order)
{
	make_due(order, UINT64_MAX);
	order_catch_up(order);
}
