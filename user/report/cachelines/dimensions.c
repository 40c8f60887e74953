#include "report/cachelines/dimensions.h"

#include <math.h>

#include "base/percent.h"
#include "report/cachelines/cells.h"
#include "report/cachelines/totals.h"
#include "report/grid.h"
#include "report/keys.h"

/* perf c2c's sums, which count some samples twice and others not at all. */
#define PERF_LOADS                                                               \
	(MEM_LLC_MISSES | MEM_BIT(MEM_LOAD_FILL_BUFFER) | MEM_BIT(MEM_LOAD_L1) | \
	 MEM_BIT(MEM_LOAD_L2) | MEM_LLC_HITS)
#define PERF_RECORDS                                                           \
	(PERF_LOADS | MEM_BIT(MEM_STORE_L1_HIT) | MEM_BIT(MEM_STORE_L1_MISS) | \
	 MEM_BIT(MEM_STORE_NO_LEVEL))

#define EVERY_LATENCY ((1U << LATENCY_COUNT) - 1)

static double measure_percent(const struct report_entry *entry, uint32_t unused)
{
	(void)unused;
	return entry->percent;
}

static double measure_cost(const struct report_entry *entry, uint32_t unused)
{
	(void)unused;
	return entry->parent || entry->cost.reason ? NAN : entry->cost.estimate;
}

static double measure_seen(const struct report_entry *entry, uint32_t evidence)
{
	return (entry->parent ? entry->seen : entry->finding->seen)[evidence];
}

static double measure_counters(const struct report_entry *entry, uint32_t counters)
{
	return counters_sum(entry->mem, counters);
}

/* An access's share of its line, or a line's of the whole run. */
static double measure_share(const struct report_entry *entry, uint32_t counters)
{
	const uint64_t *whole =
		entry->parent ? entry->parent->mem : entry->report->profile->info.totals;
	uint64_t total = counters_sum(whole, counters);

	return percent_of(counters_sum(entry->mem, counters), total);
}

static double measure_kind(const struct report_entry *entry, uint32_t kind)
{
	uint64_t samples = 0;

	for (size_t i = 0; i < entry->member_count; i++) {
		const struct access *row = entry->members[i].row;

		samples += row->kind & kind ? row->seen[SEEN_SAMPLES] : 0;
	}
	return samples;
}

static double measure_threads(const struct report_entry *entry, uint32_t unused)
{
	(void)unused;
	return (double)entry_distinct(entry, property_thread) ?: NAN;
}

static double measure_cpus(const struct report_entry *entry, uint32_t unused)
{
	(void)unused;
	return (double)entry_distinct(entry, property_cpu) ?: NAN;
}

static double measure_page_changes(const struct report_entry *entry, uint32_t unused)
{
	(void)unused;
	if (is_group(entry->finding))
		return NAN;
	return (double)entry->report->profile->lines.rows[entry->finding->line].page_changes ?: NAN;
}

#define MEASURE(key, heading, how, function, argument, ...)                           \
	{                                                                             \
		.name = key, .title = heading, .flags = (how), .measure = (function), \
		.mask = (argument), __VA_ARGS__                                       \
	}
#define PROPERTY(key, heading, how, what, spelling, ...)                                    \
	{                                                                                   \
		.name = key, .title = heading, .flags = (how), .property = property_##what, \
		.spell = spell_##spelling, __VA_ARGS__                                      \
	}
#define SUM(key, heading, counters) \
	MEASURE(key, heading, OF_BOTH | IS_HARDWARE, measure_counters, counters)
#define COUNTER(key, heading, counter) SUM(key, heading, MEM_BIT(counter))
#define SHARE(key, heading, counter) \
	MEASURE(key, heading, OF_BOTH | IS_HARDWARE | IS_PERCENT, measure_share, MEM_BIT(counter))
#define MEAN(key, heading, classes) \
	MEASURE(key, heading, OF_BOTH | IS_HARDWARE, entry_latency, classes)

static const struct dimension dimensions[] = {
	PROPERTY("cl_idx", "#", OF_LINES, rank, decimal),
	PROPERTY("dcacheline", "Cacheline", OF_LINES | IS_WORD, address, address),
	PROPERTY("verdict", "Verdict", OF_LINES | IS_WORD, verdict, verdict),
	PROPERTY("mapping", "Mapping", OF_LINES | IS_NAME, mapping, string),
	PROPERTY("id", "Id", OF_LINES | IS_NAME, line_id, string),
	PROPERTY("data", "Data", OF_BOTH | IS_NAME, field, string, .describe = describe_data_cell),
	PROPERTY("offset", "Offset", OF_ACCESSES, offset, hex, .describe = describe_offset),
	PROPERTY("size", "Size", OF_ACCESSES, size, decimal),
	PROPERTY("kind", "Access", OF_ACCESSES | IS_WORD, kind, kind),
	PROPERTY("code", "Code", OF_ACCESSES | IS_NAME, code, code),
	PROPERTY("iaddr", "Code address", OF_ACCESSES | IS_WORD, ip, address),
	PROPERTY("symbol", "Symbol", OF_ACCESSES | IS_NAME, function_name, function_name),
	PROPERTY("dso", "Object", OF_ACCESSES | IS_NAME, dso, string),
	PROPERTY("cl_srcline", "Source", OF_ACCESSES | IS_NAME, source_line, source_line),
	PROPERTY("pid", "Pid", OF_BOTH | IS_WORD, pid, decimal),
	PROPERTY("tid", "Threads", OF_BOTH | IS_WORD, thread, thread, .describe = describe_tids),
	PROPERTY("comm", "Command", OF_BOTH | IS_NAME, comm, string),
	PROPERTY("cgroup", "Cgroup", OF_BOTH | IS_NAME, cgroup, string),
	PROPERTY("container", "Container", OF_BOTH | IS_NAME, container, string),
	PROPERTY("pod", "Pod", OF_BOTH | IS_NAME, pod, string),
	PROPERTY("cpu", "CPUs", OF_BOTH | IS_WORD, cpu, decimal, .describe = describe_cpus),
	PROPERTY("node", "Node", OF_BOTH | IS_WORD, cpu_node, decimal, .describe = describe_nodes),
	PROPERTY("dcacheline_node", "Data node", OF_LINES, memory_nodes, node_mask),
	PROPERTY("offset_node", "Data node", OF_ACCESSES, memory_nodes, node_mask),

	MEASURE("cost", "Estimated cost", OF_LINES | IS_PERCENT, measure_cost, 0,
		.describe = describe_cost_cell),
	MEASURE("percent", NULL, OF_BOTH | IS_PERCENT, measure_percent, 0),
	MEASURE("samples", "Count", OF_BOTH, measure_seen, SEEN_SAMPLES),
	MEASURE("handoffs", "Handoffs", OF_BOTH, measure_seen, SEEN_HANDOFFS),
	MEASURE("reads", "Reads", OF_BOTH, measure_kind, ACCESS_LOAD),
	MEASURE("writes", "Writes", OF_BOTH, measure_kind, ACCESS_STORE),
	MEASURE("threads", "Threads", OF_BOTH, measure_threads, 0,
		.describe = describe_thread_count),
	MEASURE("cpucnt", "CPU cnt", OF_BOTH, measure_cpus, 0),
	MEASURE("dcacheline_count", "PA cnt", OF_LINES | IS_HARDWARE, measure_page_changes, 0),

	SUM("tot_hitm", "HITMs", MEM_ANY_HITM),
	COUNTER("lcl_hitm", "LclHitm", MEM_HITM_LOCAL),
	COUNTER("rmt_hitm", "RmtHitm", MEM_HITM_REMOTE),
	SUM("tot_peer", "Peers", MEM_ANY_PEER),
	COUNTER("lcl_peer", "LclPeer", MEM_PEER_LOCAL),
	COUNTER("rmt_peer", "RmtPeer", MEM_PEER_REMOTE),
	COUNTER("transfers", "Transfers", MEM_TRANSFER),
	COUNTER("locked", "Locked", MEM_LOCKED),
	SUM("tot_recs", "Records", PERF_RECORDS),
	SUM("tot_loads", "Loads", PERF_LOADS),
	COUNTER("tot_stores", "Stores", MEM_STORES),
	COUNTER("stores_l1hit", "StL1Hit", MEM_STORE_L1_HIT),
	COUNTER("stores_l1miss", "StL1Miss", MEM_STORE_L1_MISS),
	COUNTER("stores_na", "StN/A", MEM_STORE_NO_LEVEL),
	COUNTER("ld_fbhit", "FB", MEM_LOAD_FILL_BUFFER),
	COUNTER("ld_l1hit", "L1", MEM_LOAD_L1),
	COUNTER("ld_l2hit", "L2", MEM_LOAD_L2),
	COUNTER("ld_lclhit", "LclHit", MEM_LOAD_LLC),
	COUNTER("ld_rmthit", "RmtHit", MEM_REMOTE_HIT),
	COUNTER("dram_lcl", "LclDram", MEM_DRAM_LOCAL),
	COUNTER("dram_rmt", "RmtDram", MEM_DRAM_REMOTE),

	SHARE("percent_lcl_hitm", "LclHitm%", MEM_HITM_LOCAL),
	SHARE("percent_rmt_hitm", "RmtHitm%", MEM_HITM_REMOTE),
	SHARE("percent_lcl_peer", "LclPeer%", MEM_PEER_LOCAL),
	SHARE("percent_rmt_peer", "RmtPeer%", MEM_PEER_REMOTE),
	SHARE("percent_stores_l1hit", "StL1Hit%", MEM_STORE_L1_HIT),
	SHARE("percent_stores_l1miss", "StL1Miss%", MEM_STORE_L1_MISS),
	SHARE("percent_stores_na", "StN/A%", MEM_STORE_NO_LEVEL),

	MEAN("latency", "Cycles", EVERY_LATENCY),
	MEAN("mean_lcl", "LclHitm cyc", 1U << LATENCY_LOCAL_HITM),
	MEAN("mean_rmt", "RmtHitm cyc", 1U << LATENCY_REMOTE_HITM),
	MEAN("mean_lcl_peer", "LclPeer cyc", 1U << LATENCY_LOCAL_PEER),
	MEAN("mean_rmt_peer", "RmtPeer cyc", 1U << LATENCY_REMOTE_PEER),
	MEAN("mean_load", "Load cyc", 1U << LATENCY_OTHER_LOAD),

	/* perf c2c has a second name for each of these. */
	PROPERTY("cl_num", "#", OF_LINES, rank, decimal),
	MEASURE("percent_costly_snoop", NULL, OF_BOTH | IS_HARDWARE | IS_PERCENT, measure_percent,
		0),
	MEASURE("percent_hitm", NULL, OF_BOTH | IS_HARDWARE | IS_PERCENT, measure_percent, 0),
	COUNTER("cl_lcl_hitm", "LclHitm", MEM_HITM_LOCAL),
	COUNTER("cl_rmt_hitm", "RmtHitm", MEM_HITM_REMOTE),
	COUNTER("cl_lcl_peer", "LclPeer", MEM_PEER_LOCAL),
	COUNTER("cl_rmt_peer", "RmtPeer", MEM_PEER_REMOTE),
	COUNTER("cl_stores_l1hit", "StL1Hit", MEM_STORE_L1_HIT),
	COUNTER("cl_stores_l1miss", "StL1Miss", MEM_STORE_L1_MISS),
	COUNTER("cl_stores_na", "StN/A", MEM_STORE_NO_LEVEL),
	/* And these are the names that perf report, and our other views, use. */
	PROPERTY("sym", "Symbol", OF_ACCESSES | IS_NAME, function_name, function_name),
	PROPERTY("srcline", "Source", OF_ACCESSES | IS_NAME, source_line, source_line),
};

_Static_assert(ARRAY_SIZE(dimensions) <= MAX_KEYS, "struct keys must be able to hold them all");

struct words dimension_names(void)
{
	return WORDS_OF(dimensions, name);
}

const struct dimension *dimension_at(size_t index)
{
	return &dimensions[index];
}

size_t dimension_index(const char *name)
{
	return words_find(dimension_names(), name);
}

bool dimension_is_measured(const struct dimension *dimension, const struct profile *profile)
{
	return !(dimension->flags & IS_HARDWARE) || has_mem_classes(profile);
}

const char *dimension_title(const struct dimension *dimension, uint32_t metric)
{
	if (dimension->title)
		return dimension->title;
	if (metric & MEM_ANY_HITM)
		return "HITM";
	if (metric & MEM_ANY_PEER)
		return "Peer";
	return metric ? "Share" : "Samples";
}

double dimension_measure(const struct dimension *dimension, const struct report_entry *entry)
{
	if (!dimension->measure || !dimension_is_measured(dimension, entry->report->profile))
		return NAN;
	return dimension->measure(entry, dimension->mask);
}

char *dimension_text(const struct dimension *dimension, const struct report_entry *entry)
{
	if (dimension->describe)
		return dimension->describe(entry);
	if (dimension->property)
		return describe_property(entry, dimension->property, dimension->spell,
					 dimension->flags & IS_NAME);

	double value = dimension_measure(dimension, entry);

	if (!isfinite(value))
		return xstrdup("");
	if (dimension->measure == measure_percent && !value && !entry->seen[SEEN_SAMPLES])
		return xstrdup(UNSAMPLED);
	if (dimension->flags & IS_PERCENT)
		return xstrdup(percentage(value));
	return xstrdup(commas(MIN(round(value), 0x1p63)));
}

enum style verdict_style(enum verdict verdict)
{
	static const enum style styles[VERDICT_COUNT] = {
		[VERDICT_FALSE] = STYLE_RED,
		[VERDICT_TRUE] = STYLE_YELLOW,
		[VERDICT_MIXED] = STYLE_MAGENTA,
	};

	return styles[verdict];
}

static enum style dimension_style(const struct dimension *dimension,
				  const struct report_entry *entry)
{
	if (dimension->flags & IS_PERCENT)
		return percent_style(dimension_measure(dimension, entry));
	if (dimension->property == property_verdict)
		return verdict_style(entry->finding->verdict);
	return dimension->property == property_field ? STYLE_CYAN : STYLE_PLAIN;
}

void dimension_cell(struct grid *grid, const struct dimension *dimension,
		    const struct report_entry *entry)
{
	autofree char *text = dimension_text(dimension, entry);
	bool is_title = dimension->property == property_field && !entry->parent;
	autofree char *extent = is_title ? describe_brief_extent(entry->finding) : NULL;

	grid_cell(grid, dimension_style(dimension, entry), "%s%s", text, extent ?: "");
}

unsigned int dimension_grid_flags(const struct dimension *dimension)
{
	if (dimension->flags & IS_NAME)
		return GRID_OPTIONAL | GRID_SHRINK;
	return GRID_OPTIONAL | (dimension->flags & IS_WORD ? 0 : GRID_RIGHT);
}
