#include "analyze/branches/pairs.h"

#include "analyze/branches/branch_filter.h"

void branch_counts_add(struct branch_counts *sum, const struct branch_counts *more)
{
	sum->count += more->count;
	sum->mispredicted += more->mispredicted;
	sum->cycles += more->cycles;
	sum->timed += more->timed;
}

static struct spot end_key(const struct pairs *pairs, enum branch_end end, uint32_t code)
{
	const struct profile *profile = pairs->profile;
	unsigned int keys = pairs->options.ends[end];

	if (keys & END_ADDRESS)
		return (struct spot){ .code = code };

	struct link inner = { .code = code, .frame = profile->codes.rows[code].frame };
	struct link outer = inner;
	struct spot key = {};

	while (profile->frames.rows[outer.frame].outer)
		outer.frame = profile->frames.rows[outer.frame].outer;
	if (keys & END_SYMBOL)
		key = spot_function(link_spot(profile, &outer));
	if (keys & END_DSO)
		key.dso = profile->codes.rows[code].dso;
	if (keys & END_LINE) {
		struct spot line = link_spot(profile, pairs->options.no_inline ? &outer : &inner);

		key.file = line.file;
		key.line = line.line;
		if (!line.file || !line.line)
			key.code = code;
	}
	return key;
}

static void add_part(struct pairs *pairs, const struct branch *branch, unsigned int flags,
		     struct branch_counts part)
{
	const struct task *task = &pairs->profile->tasks.rows[branch->task];
	const uint32_t codes[END_COUNT] = { branch->from, branch->to };
	unsigned int keys = pairs->options.keys;

	if (!part.count)
		return;
	flags |= (branch->in_tx ? PAIR_IN_TX : 0) | (branch->aborted ? PAIR_ABORT : 0);

	struct pair *pair =
		table_get(&pairs->groups,
			  .ends = { end_key(pairs, END_FROM, branch->from),
				    end_key(pairs, END_TO, branch->to) },
			  .task.pid = keys & PAIR_PID ? task->pid : 0,
			  .task.tid = keys & PAIR_TID ? task->tid : 0,
			  .task.comm = keys & PAIR_COMM ? task->comm : 0,
			  .type_key = keys & PAIR_TYPE ? branch->type : 0, .flags = flags & keys,
			  .codes = { branch->from, branch->to }, .type = branch->type);

	for (int end = 0; end < END_COUNT; end++)
		pair->many_codes[end] |= pair->codes[end] != codes[end];
	if (pair->type != branch->type)
		pair->type = 0;
	branch_counts_add(&pair->counts, &part);
	branch_counts_add(&pairs->total, &part);
}

static void add_branch(struct pairs *pairs, const struct branch *branch)
{
	uint64_t missed = MIN(branch->mispredicted, branch->count);

	if (pairs->options.keys & PAIR_MISPREDICT && missed && missed < branch->count) {
		/* A row's cycles are one sum, which cannot be shared out between its outcomes. */
		add_part(pairs, branch, PAIR_MISPREDICT,
			 (struct branch_counts){ .count = missed, .mispredicted = missed });
		add_part(pairs, branch, 0,
			 (struct branch_counts){ .count = branch->count - missed });
		return;
	}
	add_part(pairs, branch, missed ? PAIR_MISPREDICT : 0,
		 (struct branch_counts){ .count = branch->count,
					 .mispredicted = missed,
					 .cycles = branch->cycles,
					 .timed = branch->cycles ? branch->count : 0 });
}

static int hottest_first(const void *left, const void *right, void *context)
{
	const struct pairs *pairs = context;
	const struct code *codes = pairs->profile->codes.rows;
	const struct pair *a = &pairs->groups.rows[*(const uint32_t *)left];
	const struct pair *b = &pairs->groups.rows[*(const uint32_t *)right];
	int order = pairs->options.by_cycles ? COMPARE(b->counts.cycles, a->counts.cycles) : 0;

	order = order ?: COMPARE(b->counts.count, a->counts.count);
	for (int end = 0; end < END_COUNT; end++)
		order = order ?: COMPARE(codes[a->codes[end]].ip, codes[b->codes[end]].ip);
	return order ?: COMPARE(a, b);
}

/* The candidates gather at the front, and are cut back to those wanted whenever they have doubled.
 */
static uint32_t *rank_groups(struct pairs *pairs)
{
	uint32_t *ids = xcalloc(pairs->groups.count, sizeof(*ids));
	size_t most = pairs->options.ranked, candidates = 0;
	const uint32_t *last_in = NULL;

	table_for_each(id, &pairs->groups) {
		ids[id - 1] = id;
		if (last_in && hottest_first(&id, last_in, pairs) > 0)
			continue;
		ids[id - 1] = ids[candidates];
		ids[candidates++] = id;
		if (most && candidates / 2 == most) {
			qsort_r(ids, candidates, sizeof(*ids), hottest_first, pairs);
			candidates = most;
			last_in = &ids[most - 1];
		}
	}
	qsort_r(ids, candidates, sizeof(*ids), hottest_first, pairs);
	return ids;
}

void pairs_init(struct pairs *pairs, const struct profile *profile,
		const struct pairs_options *options)
{
	bool left_out = false;

	*pairs = (struct pairs){ .profile = profile, .options = *options };
	table_init(&pairs->groups.table, sizeof(struct pair), offsetof(struct pair, codes));
	table_for_each(id, &profile->branches) {
		if (branch_filter_keeps(options->filter, profile, &profile->branches.rows[id]))
			add_branch(pairs, &profile->branches.rows[id]);
		else
			left_out = true;
	}
	/* The profile's totals also hold the branches that found no room in a map. */
	if (!left_out) {
		pairs->total.count = MAX(pairs->total.count, profile->info.branches);
		pairs->total.mispredicted =
			MAX(pairs->total.mispredicted, profile->info.mispredicted);
	}

	pairs->ranking = rank_groups(pairs);
}

void pairs_deinit(struct pairs *pairs)
{
	table_deinit(&pairs->groups.table);
	free(take(pairs->ranking));
}
