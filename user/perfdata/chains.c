#include "perfdata/chains.h"

#include "perfdata/stack_copy.h"
#include "profile/storage/validate.h"

/* Followed by a cookie, not by addresses. Newer than the oldest headers that we build with. */
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

struct call_addresses {
	uint64_t addresses[MAX_CHAIN_DEPTH]; /* innermost first */
	size_t count;
};

static void add_caller(struct call_addresses *callers, uint64_t address)
{
	if (callers->count < MAX_CHAIN_DEPTH)
		callers->addresses[callers->count++] = address;
}

/*
 * Each context starts with where that side was stopped, and goes on with return addresses. On the
 * sampled side that start is the sample, or where the interrupt for it arrived: no caller.
 *
 * The kernel follows a user's frame pointers without checking them. False if they led to something
 * that is not code; whatever comes after that is left out, since it cannot be a caller either.
 */
static bool read_callchain(struct call_addresses *callers, struct threads *threads,
			   const struct placed_sample *sample, bool kernel_only)
{
	const struct arch *arch = threads->host->arch;
	bool sampled_kernel = is_kernel_address(arch, sample->fields.ip);
	bool starts_context = true, in_kernel = false;

	for (struct reader chain = sample->fields.callchain; chain.left;) {
		uint64_t address = read_u64(&chain);

		if (address == CONTEXT_USER_DEFERRED)
			break;
		if (address >= (uint64_t)PERF_CONTEXT_MAX) {
			starts_context = true;
			continue;
		}

		bool is_start = take_or(starts_context, false);

		in_kernel = (is_start || in_kernel) && is_kernel_address(arch, address);
		if (!address || (in_kernel ? !sampled_kernel : kernel_only))
			continue;
		if (is_start) {
			if (in_kernel != sampled_kernel)
				add_caller(callers, address);
		} else if (in_kernel ||
			   threads_is_user_code(threads, sample->thread, address - 1)) {
			add_caller(callers, address - 1);
		} else {
			return false;
		}
	}
	return true;
}

static void count_broken_stack(struct profile *profile)
{
	if (!profile->info.cut_stacks++)
		profile_add_caveat(
			profile, "broken-stacks", false,
			"Some call stacks led to an address that holds no code, and are cut there. That happens at a function without a frame pointer: build with -fno-omit-frame-pointer, or record with `--call-graph lbr`.");
}

static void unwind_copy(struct call_addresses *callers, struct stack_walk *walk)
{
	struct profile *profile = walk->threads->profile;

	if (is_kernel_address(walk->threads->host->arch, walk->sample->fields.ip))
		add_caller(callers, walk->ip);
	while (callers->count < MAX_CHAIN_DEPTH && stack_walk_next(walk))
		add_caller(callers, walk->ip);
	profile->info.cut_stacks += walk->state >= STACK_CUT;
	if (walk->state == STACK_TOO_DEEP && !take_or(walk->threads->has_short_copy, true))
		profile_add_caveat(
			profile, "broken-stacks", false,
			"Some call stacks were deeper than the part that perf copied, and lack their outer callers. Record with a larger copy, up to `--call-graph dwarf,65528`.");
}

static size_t branch_count(const struct file_sample *fields)
{
	return fields->branches.left / sizeof(struct perf_branch_entry);
}

/* False for a slot that the hardware never filled. */
static bool branch_at(const struct file_sample *fields, size_t index,
		      struct perf_branch_entry *entry)
{
	memcpy(entry, fields->branches.at + index * sizeof(*entry), sizeof(*entry));
	return entry->from || entry->to;
}

static bool has_room(struct profile *profile, const struct table *table)
{
	bool room = table->count < MAX_FILE_ROWS && profile->codes.count < MAX_FILE_ROWS;

	profile->info.unplaced += !room;
	return room;
}

uint32_t chains_stack(struct threads *threads, const struct placed_sample *sample)
{
	const struct file_sample *fields = &sample->fields;
	size_t calls = records_branches(sample->attr) ? 0 : branch_count(fields);
	struct profile *profile = threads->profile;
	struct perf_branch_entry entry;
	struct call_addresses callers;
	struct stack_walk walk;
	uint32_t stack = 0;
	/* Some recordings have a copy for other uses, beside the user's callers. */
	bool copied = sample->attr->exclude_callchain_user && !calls &&
		      sample->attr->sample_type & PERF_SAMPLE_STACK_USER &&
		      profile->codes.count < MAX_FILE_ROWS &&
		      stack_walk_begin(&walk, threads, sample);

	callers.count = 0;
	if (!read_callchain(&callers, threads, sample, calls || copied))
		count_broken_stack(profile);
	if (copied)
		unwind_copy(&callers, &walk);
	/* A call stack from the hardware has no entry for the user function that entered the
	 * kernel. */
	if (calls && is_kernel_address(threads->host->arch, fields->ip) &&
	    branch_at(fields, 0, &entry))
		add_caller(&callers, entry.to);
	for (size_t i = 0; i < calls; i++)
		if (branch_at(fields, i, &entry))
			add_caller(&callers, entry.from);
	if (!callers.count || !has_room(profile, &profile->stacks.table))
		return 0;
	while (callers.count) {
		uint32_t code =
			threads_code(threads, sample->thread, callers.addresses[--callers.count]);

		stack = table_id(&profile->stacks, .code = code, .caller = stack);
	}
	return stack;
}

static void count_branches(struct threads *threads, const struct placed_sample *sample,
			   uint32_t task, const struct perf_branch_entry *entries, size_t count)
{
	struct profile *profile = threads->profile;
	uint64_t from_ips[TABLE_BATCH], to_ips[TABLE_BATCH];
	uint32_t from[TABLE_BATCH], to[TABLE_BATCH], ids[TABLE_BATCH];
	struct branch keys[TABLE_BATCH];

	if (!count)
		return;
	for (size_t i = 0; i < count; i++) {
		from_ips[i] = entries[i].from;
		to_ips[i] = entries[i].to;
	}
	threads_codes(threads, sample->thread, from_ips, count, from);
	threads_codes(threads, sample->thread, to_ips, count, to);
	for (size_t i = 0; i < count; i++)
		keys[i] = (struct branch){ .from = from[i],
					   .to = to[i],
					   .task = task,
					   .type = entries[i].type,
					   .in_tx = entries[i].in_tx,
					   .aborted = entries[i].abort };
	table_intern_batch(&profile->branches.table, keys, count, ids);
	for (size_t i = 0; i < count; i++)
		__builtin_prefetch(&profile->branches.rows[ids[i]].cycles);
	for (size_t i = 0; i < count; i++) {
		struct branch *branch = &profile->branches.rows[ids[i]];

		branch->count++;
		branch->mispredicted += entries[i].mispred;
		branch->cycles += entries[i].cycles;
	}
}

void chains_add_branches(struct threads *threads, const struct placed_sample *sample, uint32_t task)
{
	struct profile *profile = threads->profile;
	struct perf_branch_entry entries[TABLE_BATCH];
	size_t count = 0;

	for (size_t i = 0; i < branch_count(&sample->fields); i++) {
		if (!branch_at(&sample->fields, i, &entries[count]))
			continue;
		profile->info.branches++;
		profile->info.mispredicted += entries[count].mispred;
		count += has_room(profile, &profile->branches.table);
		if (count == TABLE_BATCH)
			count_branches(threads, sample, task, entries, take_or(count, 0));
	}
	count_branches(threads, sample, task, entries, count);
}

void chains_add_path(struct threads *threads, const struct placed_sample *sample, uint32_t line)
{
	struct profile *profile = threads->profile;
	struct perf_branch_entry entry;
	uint32_t step = 0;

	if (sample->fields.has_bad_branches || !has_room(profile, &profile->steps.table) ||
	    !has_room(profile, &profile->paths.table))
		return;
	for (size_t i = branch_count(&sample->fields); i--;) {
		if (!branch_at(&sample->fields, i, &entry))
			continue;

		uint32_t from = threads_code(threads, sample->thread, entry.from);
		uint32_t to = threads_code(threads, sample->thread, entry.to);

		step = table_id(&profile->steps, .from = from, .to = to, .older = step);
	}

	uint32_t code = threads_code(threads, sample->thread, sample->fields.ip);

	table_get(&profile->paths, .code = code, .step = step, .stack = sample->stack,
		  .task = sample->task, .line = line,
		  .offset =
			  line ? sample->fields.address & (threads->host->arch->line_size - 1) : 0)
		->samples++;
}
