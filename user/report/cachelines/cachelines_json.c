/* docs/json.md describes what this file writes. */
#include <math.h>

#include "analyze/advice/advice.h"
#include "analyze/findings/identity.h"
#include "report/cachelines/cachelines.h"
#include "report/cachelines/cells.h"
#include "report/cachelines/evidence.h"
#include "report/cachelines/layout.h"
#include "report/cachelines/overview.h"
#include "report/cachelines/totals.h"
#include "report/cost_format.h"
#include "report/envelope.h"

static const char *const evidence_names[SEEN_COUNT] = {
	[SEEN_SIMULTANEOUS] = "simultaneous",
	[SEEN_OVERLAPS] = "overlaps",
	[SEEN_SIBLINGS] = "siblings",
	[SEEN_TURNS] = "turns",
	[SEEN_PROBES] = "probes",
	[SEEN_WRITES] = "probed_writes",
	[SEEN_OWN_WRITES] = "probed_overlaps",
	[SEEN_MEETINGS] = "meetings",
	[SEEN_COLLISIONS] = "collisions",
	[SEEN_TIMED] = "timed_probes",
	[SEEN_TAKEN] = "taken",
	[SEEN_NEARBY] = "nearby_stores",
	[SEEN_NEARBY_TAKEN] = "nearby_taken",
	[SEEN_RECHECKS] = "rechecks",
	[SEEN_RECHECK_TAKEN] = "recheck_gone",
	[SEEN_RECHECK_EVICTED] = "recheck_evicted",
	[SEEN_WATCHES] = "watches",
	[SEEN_WATCH_TAKEN] = "watch_taken",
};

static const char *const latency_names[LATENCY_COUNT] = {
	[LATENCY_REMOTE_HITM] = "hitm_remote", [LATENCY_LOCAL_HITM] = "hitm_local",
	[LATENCY_REMOTE_PEER] = "peer_remote", [LATENCY_LOCAL_PEER] = "peer_local",
	[LATENCY_OTHER_LOAD] = "load",
};

static json_t *known_json(uint64_t value)
{
	return value && value != PROPERTY_UNKNOWN ? count_json(value) : json_null();
}

static json_t *values_json(const struct report_entry *entry, property_function *property,
			   bool are_strings)
{
	autofree property_values values = entry_values(entry, property);
	json_t *list = json_array();

	vec_for_each(each, &values)
		json_array_append_new(list, are_strings ? string_json(entry->report, each->value)
							: count_json(each->value));
	return list;
}

static void add_users(json_t *object, const struct report_entry *entry)
{
	json_put(object, "pids", values_json(entry, property_pid, false));
	json_put(object, "tids", values_json(entry, property_tid, false));
	json_put(object, "comms", values_json(entry, property_comm, true));
	json_put(object, "cgroups", values_json(entry, property_cgroup, true));
	json_put(object, "containers", values_json(entry, property_container, true));
	json_put(object, "pods", values_json(entry, property_pod, true));
	json_put(object, "cpus", values_json(entry, property_cpu, false));
	json_put(object, "nodes", values_json(entry, property_cpu_node, false));
}

static json_t *latency_json(const struct report_entry *entry)
{
	json_t *means = json_object();

	for (int i = 0; i < LATENCY_COUNT; i++)
		json_put(means, latency_names[i], decimal_json(entry_latency(entry, 1U << i)));
	json_put(means, "all", decimal_json(entry_latency(entry, ~0U)));
	return means;
}

static void add_hardware(json_t *object, const struct report_entry *entry)
{
	bool measured = has_mem_classes(entry->report->profile);
	const uint64_t *mem = entry->mem;

	json_put(object, "hitm_local", measured ? count_json(mem[MEM_HITM_LOCAL]) : json_null());
	json_put(object, "hitm_remote", measured ? count_json(mem[MEM_HITM_REMOTE]) : json_null());
	json_put(object, "counters", measured ? counters_json(mem) : json_null());
	json_put(object, "latency", measured ? latency_json(entry) : json_null());
}

/* With --fields: the chosen columns that this level has, as numbers or as their text. */
static void add_fields(json_t *object, const struct listing *listing,
		       const struct report_entry *entry)
{
	if (!listing->fields.count)
		return;

	json_t *fields = json_object();

	for (size_t i = 0; i < listing->fields.count; i++) {
		const struct dimension *dimension = dimension_at(listing->fields.index[i]);
		double value = dimension_measure(dimension, entry);

		if (!(dimension->flags & (entry->parent ? OF_ACCESSES : OF_LINES)))
			continue;
		if (dimension->property == property_kind)
			json_put(fields, dimension->name,
				 json_string(access_kind_name(entry->members->row->kind)));
		else if (dimension->property == property_field)
			json_put(fields, dimension->name, sentence_json(describe_data(entry)));
		else if (dimension->property)
			json_put(fields, dimension->name,
				 sentence_json(dimension_text(dimension, entry)));
		else if (value == floor(value) && value < 0x1p63)
			json_put(fields, dimension->name, count_json(value));
		else
			json_put(fields, dimension->name, decimal_json(value));
	}
	json_put(object, "fields", fields);
}

static bool is_bystander(const struct report_entry *access)
{
	for (size_t i = 0; i < access->member_count; i++)
		if (!access->members[i].bystander)
			return false;
	return true;
}

static json_t *access_json(const struct listing *listing, const struct report_entry *access)
{
	const struct report *report = listing->report;
	const struct access *row = entry_busiest(access, property_code).member->row;
	autofree uint32_t *ids = entry_access_ids(access);
	uint64_t field = entry_busiest(access, property_field).value;
	json_t *object = json_object();

	json_put(object, "offset",
		 entry_distinct(access, property_offset) == 1
			 ? json_integer(access->members->offset)
			 : json_null());
	json_put(object, "size", known_json(access->members->size));
	json_put(object, "kind", json_string(access_kind_name(row->kind)));
	json_put(object, "samples", count_json(access->seen[SEEN_SAMPLES]));
	json_put(object, "percent", decimal_json(access->percent));
	json_put(object, "handoffs", count_json(access->seen[SEEN_HANDOFFS]));
	add_hardware(object, access);
	add_users(object, access);
	json_put(object, "data",
		 is_group(access->finding)
			 ? sentence_json(describe_data(access))
			 : string_json(report, field == PROPERTY_UNKNOWN ? 0 : field));
	json_put(object, "bystander", json_boolean(is_bystander(access)));
	json_put(object, "instructions", count_json(entry_distinct(access, property_code)));
	code_json_add(object, report, row->code, row->ip);
	access_callers_json(object, listing->callers, ids, access->member_count);
	add_fields(object, listing, access);
	return object;
}

static json_t *evidence_json(const struct report_entry *row)
{
	const struct finding *finding = row->finding;
	json_t *object = json_object();

	json_put(object, "summary", sentence_json(describe_evidence(row)));
	json_put(object, "details", sentence_json(describe_counts(row)));
	for (int i = 0; i < SEEN_COUNT; i++)
		if (evidence_names[i])
			json_put(object, evidence_names[i], count_json(finding->seen[i]));
	json_put(object, "false_share", decimal_json(finding->false_share));
	if (finding->kind == FINDING_LINE)
		json_put(object, "chance", measured_json(finding->chance));
	return object;
}

static json_t *memory_nodes_json(uint64_t mask)
{
	json_t *nodes = mask ? json_array() : json_null();

	for (int node = 0; node < 64; node++)
		if (mask >> node & 1)
			json_array_append_new(nodes, json_integer(node));
	return nodes;
}

static void add_place(json_t *object, const struct report *report, const struct finding *finding)
{
	const struct line *line = &report->profile->lines.rows[finding->line];

	json_put(object, "id", string_json(report, line->id));
	json_put(object, "address", address_json(report, finding->address));
	json_put(object, "size", json_integer(finding->size));
	json_put(object, "mapping", string_json(report, line->mapping));
	json_put(object, "data", string_json(report, line->data));
	json_put(object, "type", string_json(report, line->type));
	json_put(object, "memory_nodes", memory_nodes_json(line->nodes));
	json_put(object, "partial", json_boolean(line->partial));
	json_put(object, "repeat", json_boolean(finding->repeats));
	json_put(object, "similar_lines", json_integer(finding->repeat_count));
}

static void add_site(json_t *object, const struct listing *listing, const struct report_entry *row)
{
	const struct finding *site = row->finding;
	autofree uint32_t *ids = entry_access_ids(row);

	json_put(object, "name", json_string(row->name) ?: json_null());
	json_put(object, "data",
		 sentence_json(row->name ? group_data(row->report->profile, site) : NULL));
	json_put(object, "kind", json_string(access_kind_name(site->access_kind)));
	json_put(object, "lines", json_integer(site->line_count));
	json_put(object, "complete", json_boolean(site->complete));
	json_put(object, "stride", known_json(site->stride));
	json_put(object, "spread", json_boolean(!site->redundant));
	code_json_add(object, row->report, site->code, site->ip);
	access_callers_json(object, listing->callers, ids, row->member_count);
}

static void add_lock(json_t *object, const struct report_entry *row)
{
	autofree property_values callers = lock_callers(row);
	json_t *list = json_array();

	vec_for_each(caller, &callers) {
		json_t *call = code_json(row->report, caller->value, 0);

		json_put(call, "samples", count_json(caller->samples));
		json_array_append_new(list, call);
	}
	json_put(object, "lock", sentence_json(describe_lock(row)));
	json_put(object, "lock_callers", list);
}

static void add_accesses(json_t *object, const struct listing *listing,
			 const struct report_entry *row)
{
	cleanup(access_list_free) struct access_list accesses = listing_accesses(listing, row);
	json_t *list = json_array();

	vec_for_each(access, &accesses.rows)
		json_array_append_new(list, access_json(listing, access));
	add_fields(object, listing, row);
	json_put(object, "accesses", list);
}

static json_t *finding_json(const struct listing *listing, const struct report_entry *row)
{
	const struct profile *profile = listing->report->profile;
	const struct finding *finding = row->finding;
	bool is_line = finding->kind == FINDING_LINE;
	uint32_t rank = listing_rank(listing, finding);
	json_t *object = json_object();

	json_put(object, "rank", rank == NO_RANK ? json_null() : json_integer(rank));
	if (is_line)
		add_place(object, listing->report, finding);
	else
		add_site(object, listing, row);
	json_put(object, "verdict", json_string(verdict_name(finding->verdict)));
	json_put(object, "doubt", json_string(finding->doubt) ?: json_null());
	cost_json_add(object, &row->cost, listing->report->findings->cores);
	json_put(object, "cost_basis", cost_basis_json(&finding->basis));
	json_put(object, "negligible", json_boolean(is_negligible(&row->cost)));
	json_put(object, "samples", count_json(finding->seen[SEEN_SAMPLES]));
	json_put(object, "percent", decimal_json(finding->percent));
	json_put(object, "handoffs", count_json(finding->seen[SEEN_HANDOFFS]));
	add_users(object, row);
	json_put(object, "advice",
		 sentence_json(advise_finding(listing->report->findings, finding)));
	json_put(object, "fixes", fixes_json(listing->report, finding));
	json_put(object, "evidence", evidence_json(row));
	if (finding->redundant)
		return object;
	json_put(object, "description", sentence_json(describe_finding(profile, finding)));
	add_hardware(object, row);
	add_lock(object, row);
	add_accesses(object, listing, row);
	if (is_line)
		json_put(object, "layout", layout_json(listing->report, finding));
	return object;
}

static json_t *findings_json(const struct listing *listing, const entry_list *rows)
{
	json_t *list = json_array();

	vec_for_each(row, rows)
		if (row->rank < (listing->report->options->top ?: SIZE_MAX))
			json_array_append_new(list, finding_json(listing, row));
	return list;
}

static json_t *run_json(const struct listing *listing)
{
	const struct profile *profile = listing->report->profile;
	const struct findings *findings = listing->report->findings;
	json_t *root = envelope_json(listing->report, "cachelines"), *warnings = json_array();

	vec_for_each(caveat, &findings->caveats)
		json_array_append_new(warnings, json_string(caveat->text));
	json_put(root, "summary", sentence_json(describe_summary(listing)));
	cost_json_add(root, &findings->cost, findings->cores);
	json_put(root, "missed_cost", measured_json(findings->missed));
	json_put(root, "cores", measured_json(findings->cores));
	json_put(root, "totals",
		 has_mem_classes(profile) ? counters_json(profile->info.totals) : json_null());
	json_put(root, "percent_of", json_string(metric_noun(listing->metric)));
	json_put(root, "blind_percent", decimal_json(100 * unseen_share(profile)));
	json_put(root, "too_few_samples", json_boolean(has_too_few_samples(profile)));
	json_put(root, "warnings", warnings);
	json_put(root, "cacheline_count", count_json(listing->rows[FINDING_LINE].count));
	return root;
}

json_t *summary_tree(const struct listing *listing)
{
	json_t *root = run_json(listing), *findings = findings_json(listing, &listing->summary);
	size_t groups = 0;

	vec_for_each(row, &listing->summary) {
		json_t *finding = json_array_get(findings, row->rank);

		groups += is_group(row->finding);
		if (!finding)
			continue;
		json_object_del(finding, "advice"); /* which only repeats the fixes */
		json_put(finding, "title", sentence_json(describe_title(row)));
		json_put(finding, "extent", sentence_json(describe_extent(row->finding)));
		json_put(finding, "cost_summary", sentence_json(describe_finding_cost(row)));
	}
	json_put(root, "group_count", count_json(groups));
	json_put(root, "findings", findings);
	return root;
}

int cachelines_json(FILE *out, const struct report *report)
{
	cleanup(listing_deinit) struct listing listing;

	if (listing_init(&listing, report))
		return -1;

	json_t *root = run_json(&listing);

	json_put(root, "cachelines", findings_json(&listing, &listing.rows[FINDING_LINE]));
	json_put(root, "sites", findings_json(&listing, &listing.rows[FINDING_SITE]));
	return envelope_print(out, report, root);
}
