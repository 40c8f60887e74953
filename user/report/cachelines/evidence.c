#include "report/cachelines/evidence.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analyze/findings/identity.h"
#include "report/cachelines/cells.h"
#include "report/cost_format.h"
#include "report/location.h"

#define MOST_THREAD_GROUPS 4
#define MOST_TID_RANGES 3
#define MOST_LOCK_CALLERS 3

/* "none", "all" or "1,204", as a part of `whole`. */
static void add_part(struct sentence *text, uint64_t part, uint64_t whole)
{
	if (!part)
		sentence_add(text, "none");
	else
		sentence_add(text, "%s", part == whole && whole > 1 ? "all" : commas(part));
}

/* Two reads, or two fields of one lock, are no overlap. So shared bytes may show few of those. */
static bool overlaps_mislead(const struct finding *finding)
{
	return (finding->verdict == VERDICT_TRUE || finding->verdict == VERDICT_MIXED) &&
	       finding->seen[SEEN_OVERLAPS] * 2 <= finding->seen[SEEN_HANDOFFS];
}

static void add_handoffs(struct sentence *text, const struct finding *finding)
{
	const uint64_t *seen = finding->seen;
	uint64_t handoffs = seen[SEEN_HANDOFFS];

	sentence_add(text, "%s handoff%s", commas(handoffs), plural(handoffs));
	if (handoffs && !overlaps_mislead(finding)) {
		sentence_add(text, ", ");
		add_part(text, seen[SEEN_OVERLAPS], handoffs);
		sentence_add(text, " on the same bytes");
	}
	if (!seen[SEEN_SIBLINGS])
		return;
	sentence_add(text, ", ");
	add_part(text, seen[SEEN_SIBLINGS], handoffs);
	sentence_add(text, " between sibling hardware threads, which share one core's cache");
}

static void add_probes(struct sentence *text, const struct finding *finding)
{
	const uint64_t *seen = finding->seen;
	uint64_t taken = seen[SEEN_TAKEN] + seen[SEEN_NEARBY_TAKEN] + seen[SEEN_WATCH_TAKEN];
	uint64_t timed = seen[SEEN_TIMED] + seen[SEEN_NEARBY] + seen[SEEN_WATCHES];

	/* A probe cannot see a write that changes nothing, or that is undone. */
	if (seen[SEEN_WRITES] && seen[SEEN_PROBES] && taken < seen[SEEN_WRITES])
		sentence_add(text, "; writes in %s of probes",
			     percentage(100.0 * seen[SEEN_WRITES] / seen[SEEN_PROBES]));
	else if (taken)
		sentence_add(text, "; another CPU had taken the line in %s of %s probes",
			     commas(taken), commas(timed));
	if (is_group(finding) && seen[SEEN_RECHECKS])
		sentence_add(
			text,
			"; a line was gone from the cache within a sampling period in %s of %s checks",
			commas(seen[SEEN_RECHECK_TAKEN]), commas(seen[SEEN_RECHECKS]));
}

static void add_counter(struct sentence *text, const struct report_entry *line,
			enum mem_counter counter, const char *noun, uint32_t latency_classes)
{
	double cycles = entry_latency(line, latency_classes);
	uint64_t count = line->mem[counter];

	if (!count)
		return;
	sentence_add(text, ", %s %s%s", commas(count), noun, plural(count));
	if (!isnan(cycles))
		sentence_add(text, " (mean %.0f cycles)", cycles);
}

static void add_transfers(struct sentence *text, const struct report_entry *line)
{
	add_counter(text, line, MEM_HITM_LOCAL, "local HITM", 1U << LATENCY_LOCAL_HITM);
	add_counter(text, line, MEM_HITM_REMOTE, "remote HITM", 1U << LATENCY_REMOTE_HITM);
	add_counter(text, line, MEM_PEER_LOCAL, "local peer hit", 1U << LATENCY_LOCAL_PEER);
	add_counter(text, line, MEM_PEER_REMOTE, "remote peer hit", 1U << LATENCY_REMOTE_PEER);
	add_counter(text, line, MEM_TRANSFER, "cache-to-cache transfer", 0);
}

static void add_hardware(struct sentence *text, const struct report_entry *line)
{
	add_transfers(text, line);
	add_counter(text, line, MEM_STORES, "store", 0);
	if (line->mem[MEM_LOCKED])
		sentence_add(text, ", %s locked", commas(line->mem[MEM_LOCKED]));
}

char *describe_counts(const struct report_entry *row)
{
	const uint64_t *seen = row->finding->seen;
	bool counters = row->mem[MEM_RECORDS] && !row->finding->redundant;
	struct sentence text = {};

	sentence_add(&text, "%s sample%s", commas(seen[SEEN_SAMPLES]), plural(seen[SEEN_SAMPLES]));
	if (is_group(row->finding) && row->seen[SEEN_SAMPLES] < seen[SEEN_SAMPLES])
		sentence_add(&text, " (%s of them counted line by line)",
			     commas(row->seen[SEEN_SAMPLES]));
	if (counters)
		add_hardware(&text, row);
	if (seen[SEEN_HANDOFFS] || !counters) {
		sentence_add(&text, counters ? "; " : ", ");
		add_handoffs(&text, row->finding);
	}
	add_probes(&text, row->finding);
	if ((seen[SEEN_HANDOFFS] || !counters) && overlaps_mislead(row->finding))
		sentence_add(&text, "; %s of the judged accesses are to bytes that threads share",
			     percentage(100 * (1 - row->finding->false_share)));
	sentence_add(&text, ".");
	return sentence_finish(&text);
}

/* One move may show in several ways, so the counts do not add up. */
static uint64_t moves_seen(const struct finding *finding)
{
	const uint64_t *seen = finding->seen;
	uint64_t taken = seen[SEEN_TAKEN] + seen[SEEN_NEARBY_TAKEN] + seen[SEEN_WATCH_TAKEN];
	uint64_t gone = seen[SEEN_RECHECK_TAKEN] -
			MIN(seen[SEEN_RECHECK_TAKEN], seen[SEEN_RECHECK_EVICTED]);
	uint64_t probed = MAX(taken, seen[SEEN_WRITES]);
	uint64_t sampled = MAX(seen[SEEN_HANDOFFS], is_group(finding) ? gone : 0);

	return MAX(probed, sampled);
}

static void add_moves(struct sentence *text, const struct report_entry *row)
{
	const struct finding *finding = row->finding;
	const char *lines = finding->line_count > 1 ? "the lines" : "the line";
	uint64_t fetches =
		finding_samples_in(finding, MEM_ANY_HITM | MEM_ANY_PEER | MEM_BIT(MEM_TRANSFER));
	uint64_t moves = moves_seen(finding), samples = row->mem[MEM_RECORDS];

	if (fetches) {
		struct sentence kinds = {};

		add_transfers(&kinds, row);
		sentence_add(
			text, "%s of %s sample%s had to fetch %s from another core's cache:%s.",
			commas(fetches), commas(samples), plural(samples), lines, kinds.text + 1);
		free(kinds.text);
	} else if (moves) {
		sentence_add(text, "Sampling caught %s changing hands between CPUs %s time%s.",
			     lines, commas(moves), plural(moves));
	} else {
		sentence_add(text, "Threads on different CPUs were sampled on %s.", lines);
	}
}

char *describe_evidence(const struct report_entry *row)
{
	const struct finding *finding = row->finding;
	bool apart = finding->verdict == VERDICT_FALSE;
	double share = 100 * (apart ? finding->false_share : 1 - finding->false_share);
	struct sentence text = {};

	add_moves(&text, row);
	if (finding->verdict != VERDICT_UNKNOWN) {
		sentence_add(&text, " As far as the samples show, ");
		if (share < 100)
			sentence_add(&text, "%.0f%% of the", MIN(share, 99));
		else
			sentence_add(&text, "all");
		sentence_add(&text, " accesses are to %s.",
			     apart ? "bytes that no other thread writes"
				   : "data that one thread writes and another uses");
	}
	if (finding->seen[SEEN_SIBLINGS] * 2 > finding->seen[SEEN_HANDOFFS])
		sentence_add(
			&text,
			" The CPUs were mostly hardware threads of one core, which share its cache.");
	return sentence_finish(&text);
}

char *describe_finding_cost(const struct report_entry *row)
{
	const struct findings *findings = row->report->findings;
	const struct finding *finding = row->finding;

	if (row->cost.reason)
		return findings->cost.reason ? xstrdup("")
					     : xasprintf("unknown. %s", row->cost.reason);

	autofree char *cost = describe_cost(&row->cost, findings->cores);
	autofree char *basis = describe_cost_basis(&finding->basis);
	struct sentence text = {};

	sentence_add(&text, "%s", cost);
	if (finding->repeat_count)
		sentence_add(&text, ", for all %s lines", commas(finding->repeat_count + 1));
	sentence_add(&text, "%s.", is_negligible(&row->cost) ? ", which is negligible" : "");
	if (*basis && finding->repeat_count)
		sentence_add(&text, " On this one, %c%s", tolower(*basis), basis + 1);
	else if (*basis)
		sentence_add(&text, " %s", basis);
	return sentence_finish(&text);
}

static uint64_t property_lock_taker(const struct report_entry *entry,
				    const struct placed_access *member)
{
	if (strcasestr(names_of_access(entry->report->profile, member->row).function, "unlock"))
		return PROPERTY_UNKNOWN;
	return property_lock_caller(entry, member);
}

property_values lock_callers(const struct report_entry *entry)
{
	property_values callers = entry_values_by_samples(entry, property_lock_taker);

	return callers.count ? callers : entry_values_by_samples(entry, property_lock_caller);
}

/* The function inside the lock that has most of the samples that came from `call`. */
static char *lock_called_by(const struct report_entry *entry, uint32_t call)
{
	autofree placed_list members = {};
	struct report_entry part = entry_part(entry, property_lock_caller, call, &members);

	return code_function(entry->report, busiest_code(&part));
}

char *describe_lock(const struct report_entry *entry)
{
	const struct report *report = entry->report;
	autofree property_values callers = lock_callers(entry);
	autofree char *last_lock = NULL;
	struct sentence text = {};

	for (size_t i = 0; i < MIN(callers.count, MOST_LOCK_CALLERS); i++) {
		uint32_t call = callers.items[i].value;
		autofree char *lock = lock_called_by(entry, call);
		uint32_t own = code_own_frame(report, call);
		string_id name = report->profile->frames.rows[own].function;
		autofree char *source = frame_source(report, own),
			      *label = code_label(report, call);

		if (i && !strcmp(lock, last_lock))
			sentence_add(&text, " and from ");
		else
			sentence_add(&text, "%s%s, called from ", i ? "; " : "", lock);
		sentence_add(&text, "%s%s%s",
			     name && *source ? profile_text(report->profile, name) : label,
			     *source ? " " : "", source);
		lock = take_or(last_lock, lock);
	}
	if (callers.count > MOST_LOCK_CALLERS)
		sentence_add(&text, "; and %s more", commas(callers.count - MOST_LOCK_CALLERS));
	return sentence_finish(&text);
}

static void add_place(struct sentence *text, const struct profile *profile, const struct task *task)
{
	const char *path = profile_text(profile, task->cgroup);

	if (task->container)
		sentence_add(text, " in container %s", profile_text(profile, task->container));
	else if (*path && strcmp(path, "/") != 0)
		sentence_add(text, " in cgroup %s", path);
	if (task->pod)
		sentence_add(text, " of pod %s", profile_text(profile, task->pod));
}

static uint64_t property_task(const struct report_entry *entry, const struct placed_access *member)
{
	(void)entry;
	return member->row->task ?: PROPERTY_UNKNOWN;
}

static int by_process(const void *left, const void *right)
{
	const struct task *a = left, *b = right;

	return COMPARE(a->pid, b->pid) ?: COMPARE(a->cgroup, b->cgroup);
}

static int by_name(const void *left, const void *right)
{
	const struct task *a = left, *b = right;

	return by_process(a, b) ?: COMPARE(a->comm, b->comm);
}

static int by_tid(const void *left, const void *right)
{
	const struct task *a = left, *b = right;

	return by_name(a, b) ?: COMPARE(a->tid, b->tid);
}

/* Adds "worker 4101,4102" for the tasks from `first` on that have its name; gives their end. */
static const struct task *add_namesakes(struct sentence *text, const struct profile *profile,
					const struct task *first, const struct task *end)
{
	autofree property_values tids = {};
	const struct task *task = first;

	for (; task < end && !by_name(first, task); task++)
		if (task->tid)
			vec_push(&tids, (struct property_value){ .value = task->tid });

	autofree char *list = spell_ranges(&tids, MOST_TID_RANGES);
	const char *unlisted = tids.count ? " and others" : "unlisted threads";

	sentence_add(text, "%s (%s%s)",
		     first->comm ? profile_text(profile, first->comm) : "unnamed", list,
		     first->tid ? "" : unlisted);
	return task;
}

char *describe_users(const struct report_entry *entry)
{
	const struct profile *profile = entry->report->profile;
	autofree property_values ids = entry_values(entry, property_task);
	autofree VEC(struct task) tasks = {};
	struct sentence text = {};

	vec_for_each(id, &ids)
		vec_push(&tasks, profile->tasks.rows[id->value]);
	if (!tasks.count)
		return xstrdup("");
	vec_sort(&tasks, by_tid);

	const struct task *next = tasks.items, *end = next + tasks.count;

	for (int group = 1; next < end && group <= MOST_THREAD_GROUPS; group++) {
		const struct task *first = next;

		next = add_namesakes(&text, profile, first, end);
		if (next < end && group < MOST_THREAD_GROUPS && !by_process(first, next)) {
			sentence_add(&text, ", ");
			continue;
		}
		sentence_add(&text, " of process %" PRIu32, first->pid);
		add_place(&text, profile, first);
		sentence_add(&text, "%s", next < end ? "; " : "");
	}
	if (next < end)
		sentence_add(&text, "and %s more", commas(end - next));

	autofree char *cpus = describe_cpus(entry);

	if (*cpus)
		sentence_add(&text, ", on CPU%s %s", plural(entry_distinct(entry, property_cpu)),
			     cpus);
	return sentence_finish(&text);
}
