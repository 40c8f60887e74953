/* Samples by instruction, for `profile` and `annotate`. */
#include "callers.h"
#include "pace.h"

ROW_MAPS(hits, struct hit_key, struct hit_value);

__noinline int count_hit(const struct sample *sample, __u64 ip)
{
	if (!sample)
		return FATE_DROPPED;

	struct hit_key key = {
		.ip = ip,
		.address_space = sample->address_space,
		.epoch = sample->origin.time >> HIT_EPOCH_SHIFT,
		.pid = sample->pid,
		.tid = sample->tid,
		.stack = sample->stack,
		.cpu = sample->cpu,
		.event = sample->event,
	};
	void *map = ROWS_OF(hits, sample);
	struct hit_value *row = bpf_map_lookup_elem(map, &key);

	if (!row) {
		key.tid = sample_row_tid(sample);
		row = key.tid ? NULL : bpf_map_lookup_elem(map, &key);
	}
	if (!row) {
		struct hit_value first = { .origin = sample->origin };

		row = row_add(map, &key, &first);
		if (!row)
			return FATE_DROPPED;
		COUNT(sample, rows, 1);
	}
	ADD(row->samples, 1);
	ADD(row->period, sample->period);
	return FATE_CODE;
}

/* A software event other than a timer: its IP is taken as it comes. */
SEC("perf_event")
int on_event(struct bpf_perf_event_data *ctx)
{
	struct sample sample = {};

	if (!sample_begin(ctx, &sample))
		return 0;
	sample_callers(ctx, &sample);
	sample_end(&sample, count_hit(&sample, sample.ip));
	return 0;
}

/* Likewise a hardware event, whose interrupts the kernel times. */
SEC("perf_event")
int on_counter(struct bpf_perf_event_data *ctx)
{
	struct sample sample = {};
	struct pace *pace = own_pace();
	int fate = FATE_DROPPED;

	if (is_from_guest() || !sample_begin(ctx, &sample))
		return 0;
	if (pace_admit(pace, &sample)) {
		sample_callers(ctx, &sample);
		fate = count_hit(&sample, sample.ip);
		pace_charge(pace, &sample);
	}
	sample_end(&sample, fate);
	return 0;
}
