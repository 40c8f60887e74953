#include "analyze/sites.h"

#include <string.h>

#include "analyze/judge.h"

/* Hardware: the contended samples that an instruction needs, and the lines to call it spread. */
#define LEAST_HITMS 8
#define MANY_LINES 8
/* Other code on a site's lines is heard too, but only so many rows, to keep the time linear. */
#define NEIGHBOURS_PER_ROW 8
#define LONGEST_STRIDE 65536

typedef VEC(struct placed_access) placed_list;

struct coded {
	uint32_t code, group;
	struct placed_access placed;
};

/* One instruction's rows, by line. */
struct candidate {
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
		       COMPARE(x->placed.access, y->placed.access);
}

static const struct access *row_of(const struct gathered *gathered, const struct coded *coded)
{
	return &gathered->profile->accesses.rows[coded->placed.access];
}

static uint64_t signs_of(const struct gathered *gathered, const struct access *access)
{
	if (gathered->hardware)
		return access->mem_class & gathered->displayed ? access->seen[SEEN_SAMPLES] : 0;
	return MAX(access->seen[SEEN_HANDOFFS], access->seen[SEEN_WRITES]);
}

static void weigh(struct candidate *c, const struct gathered *gathered,
		  const struct judgement *const *listed)
{
	uint32_t counted = 0;

	for (const struct coded *coded = c->rows; coded < c->rows + c->count; coded++) {
		const struct access *access = row_of(gathered, coded);
		const struct judgement *line = listed[coded->group];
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

static uint64_t stride_of(const struct candidate *c, const struct gathered *gathered)
{
	struct first {
		uint64_t thread, address;
	};
	const struct profile *profile = gathered->profile;
	TABLE(struct first) firsts;
	uint64_t stride = 0;

	table_init(&firsts.table, sizeof(struct first), sizeof(uint64_t));
	for (size_t i = 0; i < c->count; i++) {
		const struct access *access = row_of(gathered, &c->rows[i]);
		uint64_t address = profile->lines.rows[access->line].address + access->offset;
		uint64_t first =
			table_get(&firsts, access_thread(profile, access), address)->address;

		stride = gcd(stride, MAX(address, first) - MIN(address, first));
	}
	table_deinit(&firsts.table);
	/* A few addresses have a common divisor by chance. */
	return c->line_count >= MANY_LINES && stride <= LONGEST_STRIDE ? stride : 0;
}

/* Lays all of its lines over each other, and judges them as one. */
static void judge_pattern(struct site_finding *site, const struct candidate *c,
			  const struct gathered *gathered)
{
	struct judgement *own = &site->judgement, pattern;
	size_t room = c->count * NEIGHBOURS_PER_ROW;
	autofree placed_list all = {};

	for (size_t i = 0; i < own->access_count; i++)
		vec_push(&all, own->accesses[i]);
	for (size_t i = 0; i < c->count; i++) {
		const struct line_group *group = &gathered->groups.rows[c->rows[i].group];

		if ((i && c->rows[i].group == c->rows[i - 1].group) || group->count > room)
			continue;
		room -= group->count;
		for (uint32_t at = group->first; at < group->first + group->count; at++)
			if (gathered->profile->accesses.rows[gathered->accesses[at].access].code !=
			    site->code)
				vec_push(&all, gathered->accesses[at]);
	}
	judgement_init(&pattern, gathered, all.items, all.count);

	bool written = judge(gathered->profile, &pattern).written != 0;

	own->verdict = written ? pattern.verdict : VERDICT_COUNT;
	own->false_share = pattern.false_share;
	/* Both are in the same order. */
	for (size_t i = 0, at = 0; i < own->access_count; at++)
		if (pattern.accesses[at].access == own->accesses[i].access)
			own->accesses[i++].bystander = pattern.accesses[at].bystander;
	free(pattern.accesses);
}

static void follow_lines(struct judgement *judgement, const struct candidate *c)
{
	judgement->verdict = VERDICT_UNKNOWN;
	for (int verdict = 0; verdict < VERDICT_COUNT; verdict++)
		if (c->verdict_weights[verdict] > c->verdict_weights[judgement->verdict])
			judgement->verdict = verdict;
	judgement->false_share = c->false_weight / c->on_listed;
}

static bool is_spread(const struct candidate *c, const struct gathered *gathered,
		      const struct site *totals)
{
	if (gathered->hardware)
		return c->signs_elsewhere >= MAX(LEAST_HITMS, c->on_listed) &&
		       c->unlisted_count >= MANY_LINES;
	return c->signs_elsewhere > c->on_listed &&
	       site_is_contended(gathered->scale, totals, c->elsewhere, c->unlisted_count);
}

static void consider_site(struct findings *findings, const struct gathered *gathered,
			  struct candidate *c, const struct judgement *const *listed)
{
	const struct profile *profile = gathered->profile;
	uint32_t code = c->rows->code;
	const struct site *totals = &profile->sites.rows[table_find(&profile->sites.table, &code)];
	autofree placed_list own = {};

	weigh(c, gathered, listed);

	struct site_finding site = {
		.code = code,
		.ip = row_of(gathered, c->rows)->ip,
		.line_count = c->line_count,
		.spread = is_spread(c, gathered, totals),
	};
	struct judgement *judgement = &site.judgement;

	if (!site.spread &&
	    c->on_listed < (gathered->hardware ? LEAST_HITMS : gathered->scale.least))
		return;
	for (size_t i = 0; i < c->count; i++) {
		vec_push(&own, c->rows[i].placed);
		site.kind |= row_of(gathered, &c->rows[i])->kind;
	}
	site.stride = stride_of(c, gathered);
	judgement_init(judgement, gathered, own.items, own.count);
	/* Its samples on lines that were never admitted are only in its totals. */
	if (totals->seen[SEEN_SAMPLES] > judgement->seen[SEEN_SAMPLES]) {
		memcpy(judgement->seen, totals->seen, sizeof(totals->seen));
		judgement->percent = 100.0 * totals->seen[SEEN_SAMPLES] / MAX(gathered->whole, 1);
	}
	if (site.spread)
		judge_pattern(&site, c, gathered);
	else
		follow_lines(judgement, c);
	if (judgement->verdict == VERDICT_COUNT && !gathered->hardware) {
		/* Threads that only read do not contend. */
		free(judgement->accesses);
		return;
	}
	if (judgement->verdict == VERDICT_COUNT || judgement->verdict == VERDICT_UNKNOWN) {
		judgement->verdict = VERDICT_UNKNOWN;
		judgement->doubt = DOUBT_TOO_FEW;
	}
	vec_push(&findings->sites, site);
}

static int compare_sites(const void *a, const void *b)
{
	const struct site_finding *x = a, *y = b;

	return compare_judgements(&x->judgement, &y->judgement) ?: COMPARE(x->ip, y->ip);
}

void find_sites(struct findings *findings, const struct gathered *gathered)
{
	const struct profile *profile = gathered->profile;
	size_t count = profile->accesses.count;
	autofree const struct judgement **listed =
		xcalloc(gathered->groups.count + 1, sizeof(*listed));
	autofree struct coded *rows = xcalloc(count, sizeof(*rows));
	autofree bool *bystanders = xcalloc(count + 1, sizeof(*bystanders));

	vec_for_each(line, &findings->lines) {
		const struct judgement *judgement = &line->judgement;

		if (judgement->verdict == VERDICT_UNKNOWN)
			continue;
		listed[gathered->group_of_line[line->line]] = judgement;
		for (size_t i = 0; i < judgement->access_count; i++)
			bystanders[judgement->accesses[i].access] =
				judgement->accesses[i].bystander;
	}
	for (size_t i = 0; i < count; i++) {
		struct placed_access placed = gathered->accesses[i];
		const struct access *access = &profile->accesses.rows[placed.access];

		placed.bystander = bystanders[placed.access];
		rows[i] = (struct coded){ access->code, gathered->group_of_line[access->line],
					  placed };
	}
	qsort(rows, count, sizeof(*rows), compare_coded);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && rows[end].code == rows[first].code)
			end++;
		consider_site(findings, gathered,
			      &(struct candidate){ .rows = rows + first, .count = end - first },
			      listed);
	}
	vec_sort(&findings->sites, compare_sites);
}
