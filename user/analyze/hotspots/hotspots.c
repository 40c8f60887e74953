#include "analyze/hotspots/hotspots.h"

#include <string.h>

#include "base/diag.h"
#include "base/suggest.h"

static struct spot spot_key(const struct spot *spot, unsigned int keys)
{
	struct spot key = {};

	if (keys & BY_FUNCTION)
		key = spot_function(*spot);
	if (keys & BY_DSO)
		key.dso = spot->dso;
	if (keys & (BY_LINE | BY_FILE))
		key.file = spot->file;
	if (keys & BY_LINE) {
		key.line = spot->line;
		if (!spot->file || !spot->line)
			key.code = spot->code;
	}
	return key;
}

static struct hotspot row_for(const struct hotspots *hotspots, const struct hit *hit,
			      const struct link *link)
{
	const struct task *task = &hotspots->profile->tasks.rows[hit->task];
	struct spot spot = link_spot(hotspots->profile, link);
	unsigned int keys = hotspots->options.keys;

	return (struct hotspot){
		.key = spot_key(&spot, keys),
		.task.pid = keys & BY_PID ? task->pid : 0,
		.task.tid = keys & BY_TID ? task->tid : 0,
		.task.comm = keys & BY_COMM ? task->comm : 0,
		.task.cgroup = keys & BY_CGROUP ? task->cgroup : 0,
		.task.container = keys & BY_CONTAINER ? task->container : 0,
		.task.pod = keys & BY_POD ? task->pod : 0,
		.link = *link,
		.common = spot,
	};
}

static void keep_common(struct spot *common, const struct spot *spot)
{
	if (common->dso != spot->dso)
		common->dso = 0;
	if (common->function != spot->function)
		common->function = 0;
	if (common->file != spot->file)
		common->file = common->line = 0;
	if (common->line != spot->line)
		common->line = 0;
	if (common->code != spot->code)
		common->code = 0;
	common->inlined &= spot->inlined;
	common->kernel &= spot->kernel;
}

static void add_weight(struct weighed *sum, const struct hit *hit)
{
	sum->samples += hit->samples;
	sum->weight += hit_weight(hit);
}

static void add_hit(struct hotspots *hotspots, uint32_t id, struct chain *chain)
{
	const struct hit *hit = &hotspots->profile->hits.rows[id];

	add_weight(&hotspots->total, hit);
	chain_of_stack(chain, hotspots->profile, hit->code, hit->stack, &hotspots->options.chains);
	vec_for_each(link, chain) {
		struct hotspot wanted = row_for(hotspots, hit, link);
		uint32_t found = table_intern(&hotspots->spots.table, &wanted);
		struct hotspot *row = &hotspots->spots.rows[found];

		keep_common(&row->common, &wanted.common);
		if (link == chain->items)
			add_weight(&row->self, hit);
		if (row->last_hit != id)
			add_weight(&row->children, hit);
		row->last_hit = id;
	}
}

static int hottest_first(const void *left, const void *right, void *context)
{
	const struct hotspots *hotspots = context;
	const struct hotspot *a = &hotspots->spots.rows[*(const uint32_t *)left];
	const struct hotspot *b = &hotspots->spots.rows[*(const uint32_t *)right];
	int self = COMPARE(b->self.weight, a->self.weight);
	int children = COMPARE(b->children.weight, a->children.weight);

	if (self && (hotspots->options.by_self || !children))
		return self;
	return children ?: COMPARE(a, b);
}

void hotspots_init(struct hotspots *hotspots, const struct profile *profile,
		   const struct hotspots_options *options)
{
	cleanup(chain_deinit) struct chain chain = {};

	*hotspots = (struct hotspots){ .profile = profile, .options = *options };
	table_init(&hotspots->spots.table, sizeof(struct hotspot), offsetof(struct hotspot, link));
	table_for_each(id, &profile->hits)
		if (profile->hits.rows[id].event == options->event)
			add_hit(hotspots, id, &chain);

	hotspots->ranking = table_ranking(&hotspots->spots.table, hottest_first, hotspots);
}

void hotspots_deinit(struct hotspots *hotspots)
{
	table_deinit(&hotspots->spots.table);
	free(take(hotspots->ranking));
}

/* For each spot, while callers are gathered. */
struct wanted_tree {
	struct calltree *tree; /* NULL if it is not wanted */
	bool direct_only;
	uint32_t last_hit;
};

static uint32_t spot_at(const struct hotspots *hotspots, const struct hit *hit,
			const struct chain *chain, size_t index)
{
	if (index == chain->count)
		return 0;

	struct hotspot row = row_for(hotspots, hit, &chain->items[index]);

	return table_find(&hotspots->spots.table, &row);
}

static void add_callers(const struct hotspots *hotspots, struct wanted_tree *wanted, uint32_t id,
			const struct chain *chain)
{
	const struct hit *hit = &hotspots->profile->hits.rows[id];
	uint32_t spot = spot_at(hotspots, hit, chain, 0);

	for (size_t next = 1; next <= chain->count; next++) {
		struct wanted_tree *callee = &wanted[spot];
		uint32_t caller = spot_at(hotspots, hit, chain, next);

		/* Callers begin where the innermost run of a spot's own frames ends. */
		if (caller != spot && callee->tree && callee->last_hit != id) {
			struct chain part = *chain;

			if (callee->direct_only)
				part.count = MIN(part.count, next + 1);
			calltree_add(callee->tree, &part, next, hit->samples, hit_weight(hit));
			callee->last_hit = id;
		}
		spot = caller;
	}
}

void hotspots_callers(const struct hotspots *hotspots, struct calltree *trees, size_t count,
		      uint64_t least)
{
	const struct profile *profile = hotspots->profile;
	autofree struct wanted_tree *wanted = xcalloc(hotspots->spots.count + 1, sizeof(*wanted));
	cleanup(chain_deinit) struct chain chain = {};

	for (size_t rank = 0; rank < count; rank++) {
		uint32_t id = hotspots->ranking[rank];

		calltree_init(&trees[rank], profile, &hotspots->options.chains);
		wanted[id].tree = &trees[rank];
		wanted[id].direct_only = hotspots->spots.rows[id].children.weight < least;
	}
	table_for_each(id, &profile->hits) {
		const struct hit *hit = &profile->hits.rows[id];

		if (hit->event != hotspots->options.event)
			continue;
		chain_of_stack(&chain, profile, hit->code, hit->stack, &hotspots->options.chains);
		add_callers(hotspots, wanted, id, &chain);
	}
	for (size_t rank = 0; rank < count; rank++)
		calltree_sort(&trees[rank]);
}

/* "cycles" names "cycles:u", "cycles/period=9/" and "cpu_core/cycles/" too. */
static bool is_named_loosely(const char *event, const char *name)
{
	const char *slash = strchr(event, '/');
	size_t length = strlen(name);

	if (!strncmp(event, name, length) && strchr(":/", event[length]))
		return true;
	return slash && !strncmp(slash + 1, name, length) && strchr(",/:", slash[1 + length]);
}

static uint32_t first_sampled_event(const struct profile *profile)
{
	uint32_t first = UINT32_MAX;

	table_for_each(id, &profile->hits)
		first = MIN(first, profile->hits.rows[id].event);
	return first == UINT32_MAX ? 0 : first;
}

int hotspots_event(const struct profile *profile, const char *name, uint32_t *event)
{
	autofree const char **names = xcalloc(profile->events.count + 1, sizeof(*names));
	unsigned int matches = 0;

	if (!name) {
		*event = first_sampled_event(profile);
		return 0;
	}
	table_for_each(id, &profile->events) {
		names[id] = profile_text(profile, profile->events.rows[id].name);
		if (!strcmp(names[id], name)) {
			*event = id;
			return 0;
		}
		if (is_named_loosely(names[id], name)) {
			*event = id;
			matches++;
		}
	}
	if (matches == 1)
		return 0;

	autofree char *list =
		words_join((struct words){ names + 1, profile->events.count, sizeof(*names) });

	return fail("-e: %s of this profile is called '%s'. Choose one of: %s",
		    matches ? "more than one event" : "no event", name, list);
}
