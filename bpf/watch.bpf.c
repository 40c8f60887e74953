/*
 * A costly line may get only a handful of samples, so later samples of the process look at it too,
 * wherever they land. Each CPU watches the last few shared lines that it was sampled on, which
 * needs no state that CPUs share, and each sample visits one of them.
 */
#include "lines.h"

#define WATCHES 4
/* In sampling periods: a later visit would also find the line gone after a long turn elsewhere. */
#define LATEST_RECHECK 2
/* One sample in this many runs a race, which takes four times as long as a probe. */
#define RACE_EVERY 4

struct watch {
	struct sample sample;
	struct sighting sighting;
	struct race race;
	__u32 patience; /* 0: it has ended */
	__u32 control;	/* the index of its control line */
};

struct watch_list {
	struct watch watches[WATCHES];
	__u32 added, visited, raced;
	__u32 tid; /* of the last sample */
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct watch_list);
} watch_lists SEC(".maps");

static __always_inline struct watch_list *own_list(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&watch_lists, &zero);
}

static __always_inline bool same_place(const struct line_place *a, const struct line_place *b)
{
	return a->object == b->object && a->position == b->position && a->space == b->space;
}

/* The first word that another thread is seen to change. */
static __always_inline void choose_counter(struct race *race, const struct observation *observation)
{
	if (race->chosen || !observation->changed)
		return;
	race->chosen = true;
#pragma unroll
	for (__u32 half = MAX_LINE_SIZE / 2; half >= sizeof(race->value); half /= 2)
		if (!(observation->changed >> race->offset & byte_mask(0, half)))
			race->offset += half;
}

__noinline int watch_line(const struct sample *sample, const struct sighting *sighting)
{
	struct watch_list *list = own_list();
	__u32 index = WATCHES;

	if (!list || !sample || !sighting)
		return 0;
	for (__u32 i = 0; i < WATCHES; i++)
		if (same_place(&list->watches[i].sighting.place, &sighting->place))
			index = i;
	if (index == WATCHES)
		index = list->added++;

	struct watch *watch = &list->watches[index % WATCHES];

	if (!watch->patience || watch->sample.tid != sample->tid ||
	    !same_place(&watch->sighting.place, &sighting->place))
		watch->race = (struct race){};
	choose_counter(&watch->race, &sighting->observation);
	watch->sample = *sample;
	watch->sighting = *sighting;
	watch->patience = WATCH_PATIENCE;
	watch->control = list->visited;
	time_control(sample->cpu, watch->control, NULL);
	return 0;
}

/* One from the last sample if there is any, for a recheck; else the next in turn. */
static __always_inline struct watch *choose(struct watch_list *list, const struct sample *sample,
					    bool *fresh)
{
	__u32 turn = list->visited++, chosen = WATCHES;

	for (__u32 i = 0; i < WATCHES && !*fresh; i++) {
		const struct watch *watch = &list->watches[(turn + i) % WATCHES];
		__u64 age = sample->origin.time - watch->sighting.observation.access.time;

		/* One of this very sample has just been probed. */
		if (!watch->patience || !age ||
		    watch->sample.address_space != sample->address_space)
			continue;
		*fresh = watch->control + 1 == turn && age < LATEST_RECHECK * settings.period_ns;
		if (*fresh || chosen == WATCHES)
			chosen = (turn + i) % WATCHES;
	}
	return chosen < WATCHES ? &list->watches[chosen] : NULL;
}

static __always_inline struct observation *begin_visit(struct watch *watch, enum occasion occasion)
{
	struct observation *observation = &watch->sighting.observation;

	observation->occasion = occasion;
	observation->changed = observation->access.content = observation->timed = 0;
	__builtin_memset(watch->sighting.sums, 0, sizeof(watch->sighting.sums));
	return observation;
}

__noinline int end_visit(struct watch *watch)
{
	if (!watch)
		return 0;

	const struct observation *observation = &watch->sighting.observation;
	__u32 seen = probe_evidence(observation);

	if (seen || observation->changed)
		count_row(&watch->sample, &watch->sighting, seen);
	return 0;
}

/* Makes the watch count as this sample's. */
static __always_inline void renew(struct watch *watch, const struct sample *sample, bool fresh)
{
	/* The number of a stack lasts for one generation only. */
	if (watch->sample.generation != sample->generation || !fresh)
		watch->sample.stack = 0;
	watch->sample.generation = sample->generation;
	watch->sample.origin.time = sample->origin.time;
	watch->sample.storing = sample->storing;
	watch->sample.store_spacing = sample->store_spacing;
}

/* Renews it before a probe. False, and the watch ends, if its line has gone. */
__noinline int take_up(struct watch *watch, const struct sample *sample, bool fresh)
{
	struct line_place place = {};

	if (!watch || !sample)
		return false;
	if (!find_place(sample, watch->sighting.touch.address, &place) || !place.readable ||
	    !same_place(&place, &watch->sighting.place) ||
	    (watch->sighting.place.epoch && watch->sighting.place.epoch != sample->epoch)) {
		watch->patience = 0;
		return false;
	}
	renew(watch, sample, fresh);
	return true;
}

__noinline int probe_watch(struct watch_list *list, const struct sample *sample)
{
	bool fresh = false;
	struct watch *watch = list && sample ? choose(list, sample, &fresh) : NULL;

	if (!watch || !take_up(watch, sample, fresh))
		return 0;

	__u64 address = watch->sighting.touch.address;
	/* If the thread has moved on, it may itself be the one that takes the line. */
	bool own = watch->sample.tid == sample->tid;

	if (fresh && own) {
		struct observation *recheck = begin_visit(watch, AT_RECHECK);

		time_line(address, recheck);
		time_control(sample->cpu, watch->control, recheck);
		end_visit(watch);
	}

	struct observation *visit = begin_visit(watch, own ? AT_WATCH : AT_OTHERS_WATCH);

	probe_line(address, visit, true);
	watch->patience = was_taken(visit) ? WATCH_PATIENCE : watch->patience - 1;
	choose_counter(&watch->race, visit);
	return end_visit(watch);
}

/* Whatever the sample was doing, so that races are spread evenly over the thread's time. */
__noinline int race_watch(struct watch_list *list, const struct sample *sample)
{
	for (__u32 i = 0; list && sample && i < WATCHES; i++) {
		struct watch *watch = &list->watches[list->raced++ % WATCHES];

		if (!watch->patience || !watch->race.chosen || watch->sample.tid != sample->tid ||
		    watch->sample.address_space != sample->address_space)
			continue;
		if (!take_up(watch, sample, false))
			return 0;
		begin_visit(watch, AT_WATCH);
		if (run_race(watch->sighting.touch.address & -LINE_SIZE, &watch->race,
			     list->visited, &watch->sighting))
			count_row(&watch->sample, &watch->sighting, 0);
		return 0;
	}
	return 0;
}

__noinline int visit_watch(const struct sample *sample)
{
	struct watch_list *list = own_list();

	if (!list || !sample)
		return 0;
	/* A race is between two threads that run throughout. */
	for (__u32 i = 0; i < WATCHES && list->tid != sample->tid; i++)
		list->watches[i].race.time = 0;
	list->tid = sample->tid;
	probe_watch(list, sample);
	return list->visited % RACE_EVERY ? 0 : race_watch(list, sample);
}

__noinline int count_futex(const struct sample *sample, __u64 word)
{
	struct watch_list *list = own_list();

	for (__u32 i = 0; list && sample && i < WATCHES; i++) {
		struct watch *watch = &list->watches[i];

		if (!watch->patience || watch->sample.address_space != sample->address_space ||
		    (watch->sighting.touch.address ^ word) >= LINE_SIZE)
			continue;
		renew(watch, sample, false);
		begin_visit(watch, AT_WATCH);
		watch->sighting.sums[SUM_FUTEX] = 1;
		return count_row(&watch->sample, &watch->sighting, 0);
	}
	return 0;
}
