#include "analyze/findings/gather.h"

#include <string.h>

#include "analyze/findings/metric.h"

static bool is_gathered(const struct gathered *gathered, const struct access *access)
{
	return !has_both_sources(gathered->profile) || !!access->mem_class == gathered->hardware;
}

static struct line_group key_of(const struct gathered *gathered, uint32_t id)
{
	const struct line *line = &gathered->profile->lines.rows[id];

	return (struct line_group){ .object = line->object,
				    .position = line->position & ~(gathered->line_size - 1ULL),
				    .space = line->space,
				    .line = id };
}

uint32_t gathered_line(const struct gathered *gathered, uint32_t line)
{
	struct line_group key = key_of(gathered, line);

	return table_find(&gathered->groups.table, &key);
}

static double weight_of(const struct gathered *gathered, const struct access *access)
{
	if (!gathered->hardware)
		return access_due_samples(access);
	return (double)(gathered->weighted ? access->period : access->seen[SEEN_SAMPLES]) *
	       __builtin_popcount(access->mem_class & gathered->displayed);
}

static void choose_metric(struct gathered *gathered, enum display display)
{
	const struct profile *profile = gathered->profile;

	if (!gathered->hardware) {
		gathered->whole = profile_due_samples(profile);
		return;
	}
	gathered->displayed = hardware_metric(profile, display);
	gathered->beside_timer = has_both_sources(profile) && display == DISPLAY_TOTAL;
	gathered->writes_count = display == DISPLAY_TOTAL;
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
		rows[profile->accesses.rows[id].line] +=
			is_gathered(gathered, &profile->accesses.rows[id]);
	table_for_each(id, &profile->lines) {
		struct line_group key = key_of(gathered, id);

		if (!rows[id])
			continue;
		gathered->group_of_line[id] = table_intern(&gathered->groups.table, &key);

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
		   const struct findings_options *options, bool hardware)
{
	uint32_t line_size = profile_line_size(profile);

	*gathered = (struct gathered){
		.profile = profile,
		.scale = scale_of(profile),
		.hardware = hardware,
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

		if (!is_gathered(gathered, access))
			continue;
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

static int compare_placed(const void *a, const void *b)
{
	const struct placed_access *x = a, *y = b;

	return COMPARE(x->offset, y->offset) ?: COMPARE(x->size, y->size) ?: COMPARE(x->row, y->row);
}

void finding_sort(struct finding *finding)
{
	vec_sort(&finding->accesses, compare_placed);
}

void finding_add_up(struct finding *finding, const struct gathered *gathered)
{
	double weight = 0;

	vec_for_each(placed, &finding->accesses) {
		const struct access *row = placed->row;

		weight += weight_of(gathered, row);
		for (int evidence = 0; evidence < SEEN_COUNT; evidence++) {
			finding->seen[evidence] += row->seen[evidence];
			finding->due.seen[evidence] += access_due(row, row->seen[evidence]);
		}
		for (int sum = 0; sum < SUM_COUNT; sum++) {
			finding->sums[sum] += row->sums[sum];
			finding->due.sums[sum] += access_due(row, row->sums[sum]);
		}
	}
	finding->percent = gathered->whole > 0 ? 100 * weight / gathered->whole : 0;
	finding_sort(finding);
}
