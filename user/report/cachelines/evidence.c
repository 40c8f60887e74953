#include "report/cachelines/evidence.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/percent.h"
#include "report/cachelines/cells.h"
#include "report/cachelines/totals.h"

#define MOST_THREAD_GROUPS 4
#define MOST_TID_RANGES 3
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

static void add_handoffs(struct sentence *text, const uint64_t seen[SEEN_COUNT])
{
	uint64_t handoffs = seen[SEEN_HANDOFFS];

	sentence_add(text, "%s handoff%s", commas(handoffs), plural(handoffs));
	if (!handoffs)
		return;
	sentence_add(text, ", ");
	add_part(text, seen[SEEN_OVERLAPS], handoffs);
	sentence_add(text, " on the same bytes");
	if (!seen[SEEN_SIBLINGS])
		return;
	sentence_add(text, ", ");
	add_part(text, seen[SEEN_SIBLINGS], handoffs);
	sentence_add(text, " between sibling hardware threads, which share one core's cache");
}

static void add_probes(struct sentence *text, const uint64_t seen[SEEN_COUNT])
{
	if (seen[SEEN_PROBES])
		sentence_add(text, "; writes in %s of probes",
			     percentage(100.0 * seen[SEEN_WRITES] / seen[SEEN_PROBES]));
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
	bool counters = row->metric && row->finding->kind == FINDING_LINE;
	struct sentence text = {};

	sentence_add(&text, "%s sample%s", commas(seen[SEEN_SAMPLES]), plural(seen[SEEN_SAMPLES]));
	if (counters)
		add_hardware(&text, row);
	if (seen[SEEN_HANDOFFS] || !counters) {
		sentence_add(&text, counters ? "; " : ", ");
		add_handoffs(&text, seen);
	}
	add_probes(&text, seen);
	sentence_add(&text, ".");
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
		const struct report_entry *line = &listing->rows[FINDING_LINE].items[i];

		handoffs |= line->seen[SEEN_HANDOFFS] != 0;
		probes |= line->seen[SEEN_PROBES] != 0;
		partial |= profile->lines.rows[line->finding->line].partial != 0;
		weighted |= is_reweighted(listing, line);
	}
	if (handoffs)
		sentence_add(&text,
			     "A handoff is a sample soon after another CPU's on the same line. ");
	if (probes)
		sentence_add(&text, "A probe watches the line briefly for writes by other CPUs. ");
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

	if (listing->rows[FINDING_SITE].count)
		return xstrdup("No single cacheline is hot enough to list.");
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
