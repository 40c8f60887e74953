#include "analyze/callers/history.h"

#include <string.h>

#include "analyze/callers/loops.h"
#include "base/sort.h"

/* Whether the branch is the call that `caller`, the last byte of a call, lies in. */
static bool is_call_at(const struct profile *profile, const struct step *step,
		       const struct code *caller)
{
	const struct code *from = &profile->codes.rows[step->from];
	const struct code *to = &profile->codes.rows[step->to];

	if (from->dso != caller->dso ||
	    caller->offset - from->offset > profile_arch(profile)->call_reach)
		return false;
	/* A short jump just before the call is as near, but lands inside its own function. */
	return !from->symbol || to->dso != from->dso || to->symbol != from->symbol ||
	       !to->symbol_offset;
}

static bool is_return_to(const struct profile *profile, const struct step *step,
			 const struct code *caller)
{
	const struct code *to = &profile->codes.rows[step->to];

	return to->dso == caller->dso && to->offset == caller->offset + 1;
}

/* What is left of `stack` without the calls that the branches, newest first, already show. */
static uint32_t skip_shown_calls(const struct profile *profile, const struct step *steps,
				 uint32_t count, uint32_t stack)
{
	/* In a recursion, a call from the same place may have returned since: it is not ours. */
	unsigned int returned = 0;

	for (uint32_t i = 0; i < count && stack; i++) {
		const struct stack *top = &profile->stacks.rows[stack];
		const struct code *caller = &profile->codes.rows[top->code];

		if (!is_call_at(profile, &steps[i], caller))
			returned += is_return_to(profile, &steps[i], caller);
		else if (returned)
			returned--;
		else
			stack = top->caller;
	}
	return stack;
}

/* Its link names the branch that is read next, so that a tree keeps different loops apart. */
static void add_loop(struct chain *chain, const struct loop *loop, const struct step *next,
		     uint32_t shown)
{
	vec_push(chain, (struct link){ .kind = LINK_LOOP,
				       .code = next->from,
				       .target = next->to,
				       .length = MIN(loop->length, shown - loop->start),
				       .iterations = loop->iterations });
}

/* A loop's link goes where it is read before its body, and before the loops inside it. */
static void add_branches(struct chain *chain, const struct profile *profile,
			 const struct step *steps, const struct collapsed *collapsed,
			 uint32_t shown, bool read_backwards)
{
	const struct loop *loops = collapsed->loops.items;

	for (uint32_t i = 0; i < shown; i++) {
		const struct step *step = &steps[collapsed->kept.items[i]];

		for (size_t j = 0; !read_backwards && j < collapsed->loops.count; j++)
			if (loops[j].start == i)
				add_loop(chain, &loops[j], step, shown);
		vec_push(chain, (struct link){ .kind = LINK_BRANCH,
					       .code = step->from,
					       .frame = profile->codes.rows[step->from].frame,
					       .target = step->to });
		for (size_t j = collapsed->loops.count; read_backwards && j--;)
			if (loops[j].start <= i &&
			    MIN(loops[j].start + loops[j].length, shown) == i + 1)
				add_loop(chain, &loops[j], step, shown);
	}
}

size_t chain_of_path(struct chain *chain, const struct profile *profile, const struct path *path,
		     const struct chain_options *options)
{
	cleanup(collapsed_deinit) struct collapsed collapsed;
	struct step steps[HISTORY_MAX_BRANCHES];
	uint64_t pairs[HISTORY_MAX_BRANCHES] = {};
	uint32_t count = 0;

	for (uint32_t id = path->step; id && count < HISTORY_MAX_BRANCHES; count++) {
		steps[count] = profile->steps.rows[id];
		pairs[count] = (uint64_t)steps[count].from << 32 | steps[count].to;
		id = steps[count].older;
	}
	collapse_loops(&collapsed, pairs, count);

	size_t own = chain_of_stack(chain, profile, path->code, 0, options);
	uint32_t room = MIN(options->max_stack ?: CHAIN_MAX_LINKS, CHAIN_MAX_LINKS) - 1;
	uint32_t shown = MIN(collapsed.kept.count, room);
	uint32_t stack = skip_shown_calls(profile, steps, count, path->stack);

	add_branches(chain, profile, steps, &collapsed, shown, options->caller_order);
	for (room -= shown; stack && room; room--) {
		chain_add_code(chain, profile, profile->stacks.rows[stack].code, options);
		stack = profile->stacks.rows[stack].caller;
	}
	return own;
}

bool memory_paths_are_extra(const struct profile *profile)
{
	if (!strcmp(profile_text(profile, profile->info.engine), "perf.data"))
		return false;
	table_for_each(id, &profile->paths)
		if (!profile->paths.rows[id].line)
			return true;
	return false;
}

static int compare_accessed(const struct path *a, const struct path *b)
{
	return COMPARE(a->line, b->line)     ?:
	       COMPARE(a->offset, b->offset) ?:
	       COMPARE(a->code, b->code)     ?:
					       COMPARE(a->task, b->task);
}

static int compare_ids(const void *a, const void *b, void *rows)
{
	const struct path *paths = rows;

	return compare_accessed(&paths[*(const uint32_t *)a], &paths[*(const uint32_t *)b]);
}

void path_index_init(struct path_index *index, const struct profile *profile)
{
	*index = (struct path_index){
		.profile = profile,
		.paths = xcalloc(profile->paths.count + 1, sizeof(*index->paths)),
	};
	table_for_each(id, &profile->paths)
		if (profile->paths.rows[id].line)
			index->paths[index->count++] = id;
	qsort_r(index->paths, index->count, sizeof(*index->paths), compare_ids,
		profile->paths.rows);
}

void path_index_deinit(struct path_index *index)
{
	free(take(index->paths));
}

const uint32_t *path_index_find(const struct path_index *index, const struct access *access,
				size_t *count)
{
	const struct path *rows = index->profile->paths.rows;
	const struct path wanted = { .line = access->line,
				     .offset = access->offset,
				     .code = access->code,
				     .task = access->task };
	size_t low = partition_point(i, index->count,
				     compare_accessed(&rows[index->paths[i]], &wanted) < 0);
	size_t high = low;

	while (high < index->count && !compare_accessed(&rows[index->paths[high]], &wanted))
		high++;
	*count = high - low;
	return index->paths + low;
}
