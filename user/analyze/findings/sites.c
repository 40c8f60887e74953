#include "analyze/findings/sites.h"

#include <string.h>

#include "analyze/findings/judge.h"

/* Hardware: the contended samples that an instruction needs, and the lines to call it spread. */
#define LEAST_HITMS 8
#define MANY_LINES 8
/* Other code on a site's lines is heard too, but only so many rows, to keep the time linear. */
#define NEIGHBOURS_PER_ROW 8
#define LONGEST_STRIDE 65536

struct coded {
	uint32_t code, group;
	struct placed_access placed;
};

/* One instruction's rows, by line. */
struct site_candidate {
	const struct coded *rows;
	size_t count;
	uint64_t on_listed;		/* signs of sharing on lines that are listed */
	uint64_t elsewhere[SEEN_COUNT]; /* the evidence on the others */
	uint64_t signs_elsewhere;
	uint32_t line_count, unlisted_count;
	double verdict_weights[VERDICT_COUNT];
	double false_weight;
};

static int compare_coded(const void *a, const void *b)
{
	const struct coded *x = a, *y = b;

	return COMPARE(x->code, y->code) ?: COMPARE(x->group, y->group) ?:
		       COMPARE(x->placed.row, y->placed.row);
}

static uint64_t signs_of(const struct gathered *gathered, const struct access *access)
{
	if (gathered->hardware)
		return access->mem_class & gathered->displayed ? access->seen[SEEN_SAMPLES] : 0;
	return MAX(access->seen[SEEN_HANDOFFS], access->seen[SEEN_WRITES]);
}

static void weigh(struct site_candidate *c, const struct gathered *gathered,
		  const struct finding *const *listed)
{
	uint32_t counted = 0;

	for (const struct coded *coded = c->rows; coded < c->rows + c->count; coded++) {
		const struct access *access = coded->placed.row;
		const struct finding *line = listed[coded->group];
		uint64_t signs = signs_of(gathered, access);

		if (signs && coded->group != counted) {
			counted = coded->group;
			c->line_count++;
			c->unlisted_count += !line;
		}
		if (line) {
			c->on_listed += signs;
			c->verdict_weights[line->verdict] += signs;
			c->false_weight += signs * line->false_share;
			continue;
		}
		c->signs_elsewhere += signs;
		for (int i = 0; i < SEEN_COUNT; i++)
			c->elsewhere[i] += access->seen[i];
	}
}

static uint64_t gcd(uint64_t a, uint64_t b)
{
	return b ? gcd(b, a % b) : a;
}

static uint64_t stride_of(const struct site_candidate *c, const struct gathered *gathered)
{
	struct first {
		uint64_t thread, address;
	};
	const struct profile *profile = gathered->profile;
	TABLE(struct first) firsts;
	uint64_t stride = 0;

	table_init(&firsts.table, sizeof(struct first), sizeof(uint64_t));
	for (size_t i = 0; i < c->count; i++) {
		const struct access *access = c->rows[i].placed.row;
		uint64_t address = profile->lines.rows[access->line].address + access->offset;
		uint64_t first =
			table_get(&firsts, access_thread(profile, access), address)->address;

		stride = gcd(stride, MAX(address, first) - MIN(address, first));
	}
	table_deinit(&firsts.table);
	/* A few addresses have a common divisor by chance. */
	return c->line_count >= MANY_LINES && stride <= LONGEST_STRIDE ? stride : 0;
}

/* Lays all of its lines over each other, and judges them as one. False if none is written. */
static bool judge_pattern(struct finding *site, const struct site_candidate *c,
			  const struct gathered *gathered)
{
	struct finding pattern = {};
	size_t room = c->count * NEIGHBOURS_PER_ROW;

	vec_for_each(placed, &site->accesses)
		vec_push(&pattern.accesses, *placed);
	for (size_t i = 0; i < c->count; i++) {
		const struct line_group *group = &gathered->groups.rows[c->rows[i].group];

		if ((i && c->rows[i].group == c->rows[i - 1].group) || group->count > room)
			continue;
		room -= group->count;
		for (uint32_t at = group->first; at < group->first + group->count; at++)
			if (gathered->accesses[at].row->code != site->code)
				vec_push(&pattern.accesses, gathered->accesses[at]);
	}
	finding_add_up(&pattern, gathered);

	bool written = judge(gathered->profile, &pattern).written != 0;
	size_t own = 0;

	site->verdict = written ? pattern.verdict : VERDICT_UNKNOWN;
	site->false_share = pattern.false_share;
	/* Both are in the same order. */
	vec_for_each(placed, &pattern.accesses)
		if (placed->row->code == site->code)
			site->accesses.items[own++].bystander = placed->bystander;
	vec_free(&pattern.accesses);
	return written;
}

static void follow_lines(struct finding *site, const struct site_candidate *c)
{
	for (int verdict = 0; verdict < VERDICT_COUNT; verdict++)
		if (c->verdict_weights[verdict] > c->verdict_weights[site->verdict])
			site->verdict = verdict;
	site->false_share = c->false_weight / c->on_listed;
}

/* The busiest of its rows stands for all, one with a name if any has one. */
static void choose_typical(struct finding *site, const struct profile *profile)
{
	const struct access *best = profile->accesses.rows;

	vec_for_each(placed, &site->accesses)
		if ((COMPARE(!!placed->row->field, !!best->field)
			     ?: COMPARE(placed->row->seen[SEEN_SAMPLES],
					best->seen[SEEN_SAMPLES])) > 0)
			best = placed->row;
	site->line = best->line;
	site->field = best->field;
}

static bool is_spread(const struct site_candidate *c, const struct gathered *gathered,
		      const struct site *totals)
{
	if (gathered->hardware)
		return c->signs_elsewhere >= MAX(LEAST_HITMS, c->on_listed) &&
		       c->unlisted_count >= MANY_LINES;
	return c->signs_elsewhere > c->on_listed &&
	       site_is_contended(gathered->scale, totals, c->elsewhere, c->unlisted_count);
}

static void consider_site(finding_list *sites, const struct gathered *gathered,
			  struct site_candidate *c, const struct finding *const *listed)
{
	const struct profile *profile = gathered->profile;
	uint32_t code = c->rows->code;
	const struct site *totals = &profile->sites.rows[table_find(&profile->sites.table, &code)];

	weigh(c, gathered, listed);

	struct finding site = {
		.kind = FINDING_SITE,
		.line_count = c->line_count,
		.size = profile_line_size(gathered->profile),
		.redundant = !is_spread(c, gathered, totals),
		.code = code,
		.ip = c->rows->placed.row->ip,
	};

	if (site.redundant &&
	    c->on_listed < (gathered->hardware ? LEAST_HITMS : gathered->scale.least))
		return;
	for (size_t i = 0; i < c->count; i++) {
		vec_push(&site.accesses, c->rows[i].placed);
		site.access_kind |= c->rows[i].placed.row->kind;
	}
	site.stride = stride_of(c, gathered);
	finding_add_up(&site, gathered);
	choose_typical(&site, profile);
	/* Its samples on lines that were never admitted are only in its totals. */
	if (totals->seen[SEEN_SAMPLES] > site.seen[SEEN_SAMPLES]) {
		memcpy(site.seen, totals->seen, sizeof(totals->seen));
		site.percent = 100.0 * totals->seen[SEEN_SAMPLES] / MAX(gathered->whole, 1);
	}
	if (site.redundant) {
		follow_lines(&site, c);
	} else if (!judge_pattern(&site, c, gathered) && !gathered->hardware) {
		/* Threads that only read do not contend. */
		vec_free(&site.accesses);
		return;
	}
	if (site.verdict == VERDICT_UNKNOWN)
		site.doubt = DOUBT_TOO_FEW;
	vec_push(sites, site);
}

finding_list find_sites(const finding_list *lines, const struct gathered *gathered)
{
	const struct access *accesses = gathered->profile->accesses.rows;
	size_t count = gathered->profile->accesses.count;
	autofree const struct finding **listed =
		xcalloc(gathered->groups.count + 1, sizeof(*listed));
	autofree struct coded *rows = xcalloc(count, sizeof(*rows));
	autofree bool *bystanders = xcalloc(count + 1, sizeof(*bystanders));
	finding_list sites = {};

	vec_for_each(line, lines) {
		if (line->verdict == VERDICT_UNKNOWN)
			continue;
		listed[gathered->group_of_line[line->line]] = line;
		vec_for_each(placed, &line->accesses)
			bystanders[placed->row - accesses] = placed->bystander;
	}
	for (size_t i = 0; i < count; i++) {
		struct placed_access placed = gathered->accesses[i];

		placed.bystander = bystanders[placed.row - accesses];
		rows[i] = (struct coded){ placed.row->code,
					  gathered->group_of_line[placed.row->line], placed };
	}
	qsort(rows, count, sizeof(*rows), compare_coded);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && rows[end].code == rows[first].code)
			end++;
		consider_site(
			&sites, gathered,
			&(struct site_candidate){ .rows = rows + first, .count = end - first },
			listed);
	}
	return sites;
}
