#include "report/cachelines/totals.h"

#include "report/cachelines/entry.h"
#include "report/envelope.h"
#include "report/grid.h"

struct counter_name {
	const char *key, *label;
};

/* Labels that start with spaces are parts of the one above. */
static const struct counter_name counter_names[MEM_COUNTER_COUNT] = {
	[MEM_RECORDS] = { "records", "Total records" },
	[MEM_LOCKED] = { "locked", "  locked" },
	[MEM_BLOCKED_DATA] = { "blocked_data", "  blocked by data" },
	[MEM_BLOCKED_ADDRESS] = { "blocked_address", "  blocked by address" },
	[MEM_LOADS] = { "loads", "Loads" },
	[MEM_LOAD_NO_ADDRESS] = { "load_no_address", "  without an address" },
	[MEM_LOAD_UNCACHED] = { "load_uncached", "  uncacheable" },
	[MEM_LOAD_IO] = { "load_io", "  I/O" },
	[MEM_LOAD_FILL_BUFFER] = { "load_fill_buffer", "  fill buffer hit" },
	[MEM_LOAD_L1] = { "load_l1", "  L1D hit" },
	[MEM_LOAD_L2] = { "load_l2", "  L2D hit" },
	[MEM_LOAD_LLC] = { "load_llc", "  LLC hit, without HITM" },
	[MEM_LOAD_MISS] = { "load_miss", "  miss" },
	[MEM_HITM_LOCAL] = { "hitm_local", "  local HITM" },
	[MEM_HITM_REMOTE] = { "hitm_remote", "  remote HITM" },
	[MEM_PEER_LOCAL] = { "peer_local", "  local peer hit" },
	[MEM_PEER_REMOTE] = { "peer_remote", "  remote peer hit" },
	[MEM_REMOTE_HIT] = { "remote_hit", "  remote cache hit" },
	[MEM_DRAM_LOCAL] = { "dram_local", "  local DRAM" },
	[MEM_DRAM_REMOTE] = { "dram_remote", "  remote DRAM" },
	[MEM_LOAD_SHARED] = { "load_shared", "  DRAM, MESI state shared" },
	[MEM_LOAD_EXCLUSIVE] = { "load_exclusive", "  DRAM, MESI state exclusive" },
	[MEM_STORES] = { "stores", "Stores" },
	[MEM_STORE_NO_ADDRESS] = { "store_no_address", "  without an address" },
	[MEM_STORE_UNCACHED] = { "store_uncached", "  uncacheable" },
	[MEM_STORE_L1_HIT] = { "store_l1_hit", "  L1D hit" },
	[MEM_STORE_L1_MISS] = { "store_l1_miss", "  L1D miss" },
	[MEM_STORE_NO_LEVEL] = { "store_no_level", "  no memory level" },
	[MEM_UNPARSED] = { "unparsed", "Neither load nor store" },
	[MEM_NO_MAP] = { "no_map", "In no known mapping" },
	[MEM_TRANSFER] = { "transfers", "Other transfers between caches" },
};

static const char *const fate_labels[FATE_COUNT] = {
	[FATE_SHARED] = "on a line that was tracked in detail",
	[FATE_PRIVATE] = "on a line that no other CPU was seen to use",
	[FATE_NO_ACCESS] = "touched no memory",
	[FATE_UNDECODED] = "code could not be decoded",
	[FATE_ADDRESS_LOST] = "address could not be recovered",
	[FATE_DROPPED] = "dropped: a map was full",
	[FATE_CODE] = "taken for code or branches",
};

json_t *counters_json(const uint64_t counters[MEM_COUNTER_COUNT])
{
	json_t *object = json_object();

	for (int i = 0; i < MEM_COUNTER_COUNT; i++)
		json_put(object, counter_names[i].key, count_json(counters[i]));
	return object;
}

const char *metric_noun(uint32_t metric)
{
	if (metric == MEM_BIT(MEM_HITM_LOCAL))
		return "local HITMs";
	if (metric == MEM_BIT(MEM_HITM_REMOTE))
		return "remote HITMs";
	if (metric & MEM_ANY_HITM)
		return "HITMs";
	if (metric & MEM_ANY_PEER)
		return "peer hits";
	return metric ? "transfers" : "samples";
}

static void add_share(struct grid *grid, const char *label, uint64_t count, uint64_t total)
{
	grid_cell(grid, STYLE_PLAIN, "%s", label);
	grid_cell(grid, STYLE_PLAIN, "%s", commas(count));
	grid_cell(grid, STYLE_PLAIN, "%s", total ? percentage(100.0 * count / total) : "");
}

static struct grid share_grid(const struct report *report, const char *title)
{
	struct grid grid = { .options = report->options, .indent = 2 };

	grid_column(&grid, title, 0);
	grid_column(&grid, "Count", GRID_RIGHT);
	grid_column(&grid, "Share", GRID_RIGHT | GRID_OPTIONAL);
	return grid;
}

static void print_fates(FILE *out, const struct report *report)
{
	cleanup(grid_deinit) struct grid grid = share_grid(report, "Samples");
	uint64_t total = profile_samples(report->profile);

	for (int fate = 0; fate < FATE_COUNT; fate++)
		add_share(&grid, fate_labels[fate], report->profile->info.fates[fate], total);
	add_share(&grid, "total", total, total);
	fputc('\n', out);
	grid_print(out, &grid);
}

/* Adds up the lines that had a HITM or a peer hit, listed or not, and gives their number. */
static uint64_t sum_shared_lines(const struct profile *profile, uint64_t sums[MEM_COUNTER_COUNT])
{
	autofree bool *shared = xcalloc(profile->lines.count + 1UL, sizeof(*shared));
	uint64_t lines = 0;

	table_for_each(id, &profile->accesses) {
		const struct access *row = &profile->accesses.rows[id];

		if (row->mem_class & (MEM_ANY_HITM | MEM_ANY_PEER) && !shared[row->line]) {
			shared[row->line] = true;
			lines++;
		}
	}
	table_for_each(id, &profile->accesses)
		if (shared[profile->accesses.rows[id].line])
			counters_add(sums, &profile->accesses.rows[id]);
	return lines;
}

static void print_counters(FILE *out, const struct report *report)
{
	cleanup(grid_deinit) struct grid grid = { .options = report->options, .indent = 2 };
	const uint64_t *totals = report->profile->info.totals;
	uint64_t shared[MEM_COUNTER_COUNT] = {};
	uint64_t lines = sum_shared_lines(report->profile, shared);
	autofree char *title = xasprintf("On %s shared line%s", commas(lines), plural(lines));

	grid_column(&grid, "Memory samples", 0);
	grid_column(&grid, "All", GRID_RIGHT);
	grid_column(&grid, title, GRID_RIGHT);
	for (int i = 0; i < MEM_COUNTER_COUNT; i++) {
		grid_cell(&grid, STYLE_PLAIN, "%s", counter_names[i].label);
		grid_cell(&grid, STYLE_PLAIN, "%s", commas(totals[i]));
		grid_cell(&grid, STYLE_PLAIN, "%s", commas(shared[i]));
	}
	fputc('\n', out);
	grid_print(out, &grid);
}

static void print_llc_misses(FILE *out, const struct report *report)
{
	cleanup(grid_deinit) struct grid grid = share_grid(report, "LLC misses");
	const uint64_t *totals = report->profile->info.totals;
	uint64_t misses = counters_sum(totals, MEM_LLC_MISSES);

	add_share(&grid, "to local DRAM", totals[MEM_DRAM_LOCAL], misses);
	add_share(&grid, "to remote DRAM", totals[MEM_DRAM_REMOTE], misses);
	add_share(&grid, "to a remote cache, clean", totals[MEM_REMOTE_HIT], misses);
	add_share(&grid, "to a remote cache, HITM", totals[MEM_HITM_REMOTE], misses);
	add_share(&grid, "total", misses, misses);
	fputc('\n', out);
	grid_print(out, &grid);
}

void print_totals(FILE *out, const struct report *report)
{
	print_fates(out, report);
	if (has_mem_classes(report->profile)) {
		print_counters(out, report);
		print_llc_misses(out, report);
	}
}
