#include "collect/sampler/settling.h"

#include <math.h>

#include "base/alloc.h"
#include "base/clock.h"

/* The full rate lasts for at least this long after a change, however many CPUs are sampled. */
#define LEAST_FULL_NS (900 * NS_PER_MS)
/* The share of the time that could have been missed: at most this, and this despite any suspect. */
#define MOST_MISSED 0.15
#define SUSPECTS_MISSED 0.02

/*
 * A share of the samples has changed if it has doubled or halved, and has moved by this much more
 * than so many deviations. Smaller swings are common on a crowded host, and average out.
 */
#define LEAST_SHIFT 0.05
#define SHIFT_DEVIATIONS 4
/* The target keeps this many times as many CPUs busy as ever before. */
#define BUSIER 1.5
/* It runs other code, if this share of the samples is on instructions never sampled before. */
#define NEW_CODE 0.25

/* A JIT compiler never runs out of new instructions, nor a heap of new lines. */
#define MOST_ROWS 500000

void settling_init(struct settling *settling)
{
	*settling = (struct settling){};
	table_init(&settling->codes.table, sizeof(struct settling_code), sizeof(uint64_t));
	table_init(&settling->lines.table, sizeof(struct settling_line), sizeof(uint64_t));
	table_init(&settling->suspects.table, sizeof(struct suspect),
		   offsetof(struct suspect, review));
}

void settling_deinit(struct settling *settling)
{
	table_deinit(&settling->codes.table);
	table_deinit(&settling->lines.table);
	table_deinit(&settling->suspects.table);
}

static bool could_miss(const struct settling *settling, double share)
{
	return share * settling->samples < SAMPLES_TO_LIST;
}

void settling_add(struct settling *settling, const struct access_key *key,
		  const struct access_value *value)
{
	const __u32 *seen = value->seen;
	uint64_t sightings = seen[SEEN_SAMPLES] + seen[SEEN_NEARBY];
	uint64_t handoffs = key->kind & ACCESS_STORE ? seen[SEEN_HANDOFFS] : 0;
	uint64_t signs =
		MAX(handoffs, MAX(seen[SEEN_WRITES], seen[SEEN_TAKEN])) + seen[SEEN_NEARBY_TAKEN];

	table_get(&settling->codes, .ip = 0)->new_signs += signs;

	uint32_t id = table_id(&settling->codes, .ip = key->ip);
	struct settling_code *code = &settling->codes.rows[id];

	code->sightings += sightings;
	code->new_signs += signs;
	code->new_watch_hits += seen[SEEN_WATCH_TAKEN];

	uint32_t line = table_id(&settling->lines,
				 .hash = line_hash(key->object, key->position, key->space));

	settling->lines.rows[line].sightings += sightings;
	/* The kernel's accesses are not probed, and cost no more than their few samples show. */
	if (signs && (seen[SEEN_PROBES] || seen[SEEN_NEARBY]))
		table_get(&settling->suspects, .code = id, .line = line)->review = settling->review;
}

static bool has_shifted(double before, double of_before, double now, double of_now)
{
	if (!of_before || !of_now)
		return false;

	double share = (before + now) / (of_before + of_now);
	double deviation = sqrt(share * MAX(1 - share, 0.25) * (1 / of_before + 1 / of_now));
	double shift = fabs(now / of_now - before / of_before);

	return shift > MIN(now / of_now, before / of_before) &&
	       shift > LEAST_SHIFT + SHIFT_DEVIATIONS * deviation;
}

/* A costly store may have a single sample, but the watches on its line then show it at once. */
static bool sharing_has_changed(const struct settling *settling, struct stretch stretch)
{
	table_for_each(id, &settling->codes) {
		const struct settling_code *code = &settling->codes.rows[id];

		if (has_shifted(code->signs, settling->samples, code->new_signs, stretch.samples) ||
		    (!code->had_watch_hits && code->new_watch_hits >= LEAST_SIGNS))
			return true;
	}
	return false;
}

static bool has_open_suspect(const struct settling *settling)
{
	table_for_each(id, &settling->suspects) {
		struct suspect suspect = settling->suspects.rows[id];

		if (suspect.review >= settling->last_change &&
		    settling->codes.rows[suspect.code].sightings < SAMPLES_TO_LIST &&
		    settling->lines.rows[suspect.line].sightings < SAMPLES_TO_LIST)
			return true;
	}
	return false;
}

bool settling_review(struct settling *settling, struct stretch stretch)
{
	double rate = (double)stretch.samples / MAX(stretch.sampled_ns, 1);
	bool changed = rate > BUSIER * settling->highest_rate ||
		       stretch.new_instructions > NEW_CODE * stretch.samples ||
		       sharing_has_changed(settling, stretch);

	if (settling->codes.count + settling->lines.count + settling->suspects.count > MOST_ROWS) {
		settling_deinit(settling);
		settling_init(settling);
		return false;
	}
	table_for_each(id, &settling->codes) {
		struct settling_code *code = &settling->codes.rows[id];

		code->signs = (changed ? 0 : code->signs) + take_or(code->new_signs, 0);
		code->had_watch_hits |= take_or(code->new_watch_hits, 0) != 0;
	}
	settling->highest_rate = MAX(settling->highest_rate, rate);
	settling->samples = (changed ? 0 : settling->samples) + stretch.samples;
	settling->sampled_ns = (changed ? 0 : settling->sampled_ns) + stretch.sampled_ns;
	if (changed)
		settling->last_change = settling->review;
	settling->review++;
	if (!changed && !could_miss(settling, SUSPECTS_MISSED)) {
		table_clear(&settling->suspects.table);
		table_clear(&settling->lines.table);
	}
	return !changed && settling->sampled_ns >= LEAST_FULL_NS &&
	       !could_miss(settling, MOST_MISSED) && !has_open_suspect(settling);
}
