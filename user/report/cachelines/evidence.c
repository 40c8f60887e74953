#include "report/cachelines/evidence.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analyze/findings/identity.h"
#include "base/percent.h"
#include "report/cachelines/cells.h"
#include "report/cachelines/totals.h"
#include "report/location.h"

#define MOST_THREAD_GROUPS 4
#define MOST_TID_RANGES 3
#define MOST_LOCK_CALLERS 3
#define CONTAINER_ID_DIGITS 64
#define SHORT_ID_DIGITS 12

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

static void add_hardware(struct sentence *text, const struct report_entry *line)
{
	add_counter(text, line, MEM_HITM_LOCAL, "local HITM", 1U << LATENCY_LOCAL_HITM);
	add_counter(text, line, MEM_HITM_REMOTE, "remote HITM", 1U << LATENCY_REMOTE_HITM);
	add_counter(text, line, MEM_PEER_LOCAL, "local peer hit", 1U << LATENCY_LOCAL_PEER);
	add_counter(text, line, MEM_PEER_REMOTE, "remote peer hit", 1U << LATENCY_REMOTE_PEER);
	add_counter(text, line, MEM_TRANSFER, "cache-to-cache transfer", 0);
	add_counter(text, line, MEM_STORES, "store", 0);
	if (line->mem[MEM_LOCKED])
		sentence_add(text, ", %s locked", commas(line->mem[MEM_LOCKED]));
}

char *describe_evidence(const struct report_entry *row)
{
	const uint64_t *seen = row->finding->seen;
	bool counters = row->metric && !row->finding->redundant;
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

static int busiest_first(const void *left, const void *right)
{
	const struct property_value *a = left, *b = right;

	return COMPARE(b->samples, a->samples) ?: COMPARE(a->value, b->value);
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
	property_values callers = entry_values(entry, property_lock_taker);

	if (!callers.count)
		callers = entry_values(entry, property_lock_caller);
	vec_sort(&callers, busiest_first);
	return callers;
}

char *describe_lock(const struct report_entry *entry)
{
	const struct report *report = entry->report;
	autofree property_values callers = lock_callers(entry);
	struct sentence text = {};

	for (size_t i = 0; i < MIN(callers.count, MOST_LOCK_CALLERS); i++) {
		uint32_t call = callers.items[i].value;
		autofree char *lock = code_function(report, callers.items[i].member->row->code);
		uint32_t own = code_own_frame(report, call);
		string_id name = report->profile->frames.rows[own].function;
		autofree char *source = frame_source(report, own),
			      *label = code_label(report, call);

		sentence_add(&text, "%s%s, called from %s%s%s", i ? "; " : "", lock,
			     name && *source ? profile_text(report->profile, name) : label,
			     *source ? " " : "", source);
	}
	if (callers.count > MOST_LOCK_CALLERS)
		sentence_add(&text, "; and %s more", commas(callers.count - MOST_LOCK_CALLERS));
	return sentence_finish(&text);
}

/* A runtime names a container's cgroup after its id, which its own tools cut to 12 digits. */
static void add_cgroup(struct sentence *text, const char *path)
{
	const char *id = path;
	size_t digits = 0;

	while (*id && (digits = strspn(id, "0123456789abcdef")) != CONTAINER_ID_DIGITS)
		id += digits ?: 1;
	if (*id)
		sentence_add(text, " in container %.*s", SHORT_ID_DIGITS, id);
	else if (*path && strcmp(path, "/") != 0)
		sentence_add(text, " in cgroup %s", path);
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
		add_cgroup(&text, profile_text(profile, first->cgroup));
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

char *describe_coverage(const struct listing *listing)
{
	const struct profile *profile = listing->report->profile;
	const uint64_t *fates = profile->info.fates, *totals = profile->info.totals;
	uint64_t samples = profile_samples(profile) - fates[FATE_CODE];
	uint64_t ranked = counters_sum(totals, listing->metric);
	struct sentence text = {};

	if (!samples)
		return xstrdup("There were no samples.");

	double each = 100.0 / samples;

	sentence_add(&text, "Of %s sample%s, ", commas(samples), plural(samples));
	if (listing->metric)
		sentence_add(&text, "%s were loads and %s stores, with %s %s; ",
			     commas(totals[MEM_LOADS]), commas(totals[MEM_STORES]),
			     ranked ? commas(ranked) : "no", metric_noun(listing->metric));
	else
		sentence_add(&text, "%s had a data address, %s touched no memory and ",
			     percentage(each * (fates[FATE_SHARED] + fates[FATE_PRIVATE])),
			     percentage(each * fates[FATE_NO_ACCESS]));
	sentence_add(&text, "%s could not be seen into.", percentage(100 * unseen_share(profile)));
	return sentence_finish(&text);
}

/* Whether a line's share would surprise a reader who works it out from the counts. */
static bool is_reweighted(const struct listing *listing, const struct report_entry *line)
{
	uint64_t all = counters_sum(listing->report->profile->info.totals, listing->metric);

	return all &&
	       fabs(line->percent - percent_of(counters_sum(line->mem, listing->metric), all)) >= 1;
}

char *describe_terms(const struct listing *listing, size_t shown)
{
	const struct profile *profile = listing->report->profile;
	bool handoffs = false, probes = false, partial = false, weighted = false;
	struct sentence text = {};

	for (size_t i = 0; i < shown; i++) {
		const struct report_entry *line = &listing->summary.items[i];

		handoffs |= line->seen[SEEN_HANDOFFS] != 0;
		probes |= line->seen[SEEN_PROBES] || line->seen[SEEN_NEARBY];
		partial |= profile->lines.rows[line->finding->line].partial != 0;
		weighted |= is_reweighted(listing, line);
	}
	if (handoffs)
		sentence_add(&text,
			     "A handoff is a sample soon after another CPU's on the same line. ");
	if (probes)
		sentence_add(&text,
			     "A probe is a brief check on whether another CPU takes the line. ");
	if (partial)
		sentence_add(&text,
			     "Counts may be partial: they start when sharing is first seen. ");
	if (weighted)
		sentence_add(&text,
			     "Shares are weighted by each sample's period; counts are not. ");
	if (text.length)
		text.text[text.length - 1] = '\0';
	return sentence_finish(&text);
}

/* Without its full stop. */
static size_t first_sentence_length(const char *text)
{
	const char *stop = strstr(text, ". ") ?: strrchr(text, '.');

	return stop && (!stop[1] || stop[1] == ' ') ? (size_t)(stop - text) : strlen(text);
}

char *describe_no_findings(const struct listing *listing)
{
	const char *reason = blind_reason(&listing->report->findings->caveats);

	if (reason)
		return xasprintf("Could not tell whether any cacheline is contended. %.*s.",
				 (int)first_sentence_length(reason), reason);
	if (listing->metric && listing->report->options->findings.display != DISPLAY_TOTAL)
		return xasprintf("No cacheline is contended by %s. Without -d, every HITM counts.",
				 metric_noun(listing->metric));
	if (listing->report->findings->faint_lines)
		return xstrdup(
			"No contended cachelines found. Some lines passed between CPUs, but too seldom or only in turns: --show-all lists them.");
	return xstrdup("No contended cachelines found.");
}
