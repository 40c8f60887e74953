#include "analyze/findings/gather.h"

#include <string.h>

#include "analyze/findings/metric.h"

static double weight_of(const struct gathered *gathered, const struct access *access)
{
	if (!gathered->hardware)
		return access->seen[SEEN_SAMPLES];
	return (double)(gathered->weighted ? access->period : access->seen[SEEN_SAMPLES]) *
	       __builtin_popcount(access->mem_class & gathered->displayed);
}

static void choose_metric(struct gathered *gathered, enum display display)
{
	const struct profile *profile = gathered->profile;
	const struct profile_info *info = &profile->info;

	if (!gathered->hardware) {
		gathered->whole = profile_samples(profile) - info->fates[FATE_CODE];
		return;
	}
	gathered->displayed = ranking_metric(profile, display);
	gathered->weighted = true;
	table_for_each(id, &profile->accesses)
		gathered->weighted &= profile->accesses.rows[id].period != 0;
	table_for_each(id, &profile->accesses)
		gathered->whole += weight_of(gathered, &profile->accesses.rows[id]);
}

static void group_lines(struct gathered *gathered)
{
	const struct profile *profile = gathered->profile;
	autofree uint32_t *rows = xcalloc(profile->lines.count + 1, sizeof(*rows));
	uint32_t first = 0;

	table_for_each(id, &profile->accesses)
		rows[profile->accesses.rows[id].line]++;
	table_for_each(id, &profile->lines) {
		const struct line *line = &profile->lines.rows[id];

		if (!rows[id])
			continue;
		gathered->group_of_line[id] = table_id(
			&gathered->groups, .object = line->object, .space = line->space,
			.position = line->position & ~(gathered->line_size - 1ULL), .line = id);

		struct line_group *group = &gathered->groups.rows[gathered->group_of_line[id]];

		if (rows[id] > rows[group->line])
			group->line = id;
		group->count += rows[id];
	}
	table_for_each(id, &gathered->groups) {
		gathered->groups.rows[id].first = first;
		first += take_or(gathered->groups.rows[id].count, 0);
	}
}

void gathered_init(struct gathered *gathered, const struct profile *profile,
		   const struct findings_options *options)
{
	uint32_t line_size = profile_line_size(profile);

	*gathered = (struct gathered){
		.profile = profile,
		.scale = scale_of(profile),
		.hardware = has_mem_classes(profile),
		.line_size = options->double_lines ? 2 * line_size : line_size,
		.group_of_line = xcalloc(profile->lines.count + 1, sizeof(uint32_t)),
		.accesses = xcalloc(profile->accesses.count, sizeof(struct placed_access)),
	};
	table_init(&gathered->groups.table, sizeof(struct line_group),
		   offsetof(struct line_group, line));
	choose_metric(gathered, options->display);
	group_lines(gathered);
	table_for_each(id, &profile->accesses) {
		const struct access *access = &profile->accesses.rows[id];
		struct line_group *group =
			&gathered->groups.rows[gathered->group_of_line[access->line]];
		uint32_t half = profile->lines.rows[access->line].position &
				gathered->line_size / 2 & line_size;

		gathered->accesses[group->first + group->count++] = (struct placed_access){
			.row = access,
			.offset = half + access->offset,
			.size = MIN(access->size ?: profile->codes.rows[access->code].access_size,
				    line_size - access->offset),
		};
	}
}

void gathered_deinit(struct gathered *gathered)
{
	table_deinit(&gathered->groups.table);
	free(gathered->group_of_line);
	free(gathered->accesses);
}

uint64_t signs_of(const struct gathered *gathered, const struct access *access)
{
	if (gathered->hardware)
		return access->mem_class & gathered->displayed ? access->seen[SEEN_SAMPLES] : 0;
	return access_signs(access);
}

static int compare_placed(const void *a, const void *b)
{
	const struct placed_access *x = a, *y = b;

	return COMPARE(x->offset, y->offset) ?: COMPARE(x->size, y->size) ?: COMPARE(x->row, y->row);
}

void finding_add_up(struct finding *finding, const struct gathered *gathered)
{
	double weight = 0;

	vec_for_each(placed, &finding->accesses) {
		weight += weight_of(gathered, placed->row);
		for (int evidence = 0; evidence < SEEN_COUNT; evidence++)
			finding->seen[evidence] += placed->row->seen[evidence];
		for (int sum = 0; sum < SUM_COUNT; sum++)
			finding->sums[sum] += placed->row->sums[sum];
	}
	finding->percent = gathered->whole > 0 ? 100 * weight / gathered->whole : 0;
	vec_sort(&finding->accesses, compare_placed);
}
