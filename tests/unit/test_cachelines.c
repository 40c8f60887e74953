/* The cacheline report, as text and as JSON. */
#include <jansson.h>
#include <string.h>

#include "base/text.h"
#include "report/cachelines/listing.h"
#include "unit/builder.h"
#include "unit/messages.h"
#include "unit/unit.h"

#define LOCAL_HITM (MEM_BIT(MEM_LOADS) | MEM_BIT(MEM_HITM_LOCAL))
#define REMOTE_HITM (MEM_BIT(MEM_LOADS) | MEM_BIT(MEM_HITM_REMOTE))
#define L1_STORE (MEM_BIT(MEM_STORES) | MEM_BIT(MEM_STORE_L1_HIT))

#define scoped_profile cleanup(profile_deinit) struct profile
#define scoped_json cleanup(json_decrefp) json_t
#define OPTIONS(...) (&(struct report_options){ __VA_ARGS__ })
#define text_of(profile, ...) render_to_string(cachelines_text, profile, OPTIONS(__VA_ARGS__))
#define json_of(profile, ...) parsed_report(profile, OPTIONS(__VA_ARGS__))

static json_t *parsed_report(const struct profile *profile, const struct report_options *options)
{
	autofree char *text = render_to_string(cachelines_json, profile, options);
	json_t *root = json_loads(text, JSON_REJECT_DUPLICATES, NULL);

	assert_non_null(root);
	return root;
}

/* The value at a path such as "cachelines/0/id", or NULL. */
static json_t *at(json_t *value, const char *path)
{
	autofree char *copy = xstrdup(path);

	for (char *rest = copy, *step; (step = strtok_r(rest, "/", &rest));)
		value = json_is_array(value) ? json_array_get(value, strtoul(step, NULL, 10))
					     : json_object_get(value, step);
	return value;
}

static void assert_json(json_t *root, const char *path, const char *expected)
{
	autofree char *got = json_dumps(at(root, path),
					JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(10));

	if (!got || strcmp(got, expected) != 0)
		fail_msg("%s is %s, not %s", path, got ?: "missing", expected);
}

static void assert_has(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("no '%s' in:\n%s", part, text);
}

static void assert_lacks(const char *text, const char *part)
{
	if (strstr(text, part))
		fail_msg("'%s' in:\n%s", part, text);
}

static void assert_fits(const char *text)
{
	autofree char *copy = xstrdup(text);

	for (char *rest = copy, *line; (line = strtok_r(rest, "\n", &rest));)
		if (text_width(line) > REPORT_WIDTH || line[strlen(line) - 1] == ' ')
			fail_msg("too wide, or ends in a space: '%s'", line);
}

static void build_two_lines(struct profile *profile)
{
	build_profile(profile, "timer");
	build_false_sharing(profile, 0x7000, "counters", 1500);
	build_false_sharing(profile, 0x5000, "backlog", 500);
}

/* Two nodes read offset 0, with 300 local and 100 remote HITMs; a third thread writes offset 8. */
static void build_hardware(struct profile *profile)
{
	build_profile(profile, "pebs");
	uint32_t line = build_line(profile, 0x7000, "config");
	uint32_t get = build_code(profile, 0x1010, "get /src/a.c:10");
	uint32_t set = build_code(profile, 0x1120, "set /src/a.c:20");

	build_access(profile, .line = line, .code = get, .kind = ACCESS_LOAD, .tid = 101, .cpu = 1,
		     .samples = 300, .mem_class = LOCAL_HITM, .cycles = 100);
	build_access(profile, .line = line, .code = get, .kind = ACCESS_LOAD, .tid = 102, .cpu = 9,
		     .samples = 100, .mem_class = REMOTE_HITM, .cycles = 300);
	build_access(profile, .line = line, .code = set, .kind = ACCESS_STORE, .offset = 8,
		     .tid = 103, .cpu = 2, .samples = 200, .mem_class = L1_STORE);
}

static void json_keeps_its_contract(void **state)
{
	scoped_profile profile;

	build_two_lines(&profile);
	profile.info.lost = 7;
	scoped_json *root = json_of(&profile);

	assert_json(root, "view", "\"cachelines\"");
	assert_json(root, "start", "\"2026-01-31T09:30:00Z\"");
	assert_json(root, "samples",
		    "{\"total\":4000,\"shared\":4000,\"private\":0,\"no_access\":0,\"undecoded\":0,"
		    "\"address_lost\":0,\"dropped\":0,\"code\":0}");
	assert_json(root, "lost", "7");
	assert_json(root, "totals", "null");
	assert_json(root, "cachelines/0/address", "\"0x7000\"");
	assert_json(root, "cachelines/0/verdict", "\"false-sharing\"");
	assert_json(root, "cachelines/0/percent", "75.0");
	assert_json(root, "cachelines/0/hitm_local", "null");
	assert_json(root, "cachelines/0/latency", "null");

	json_t *access = at(root, "cachelines/0/accesses/1");

	assert_json(access, "offset", "8");
	assert_json(access, "kind", "\"rmw\"");
	assert_json(access, "percent", "37.5");
	assert_json(access, "tids", "[102]");
	assert_json(access, "data", "\"counters.second\"");
	assert_json(access, "ip", "\"0x401112\"");
	assert_json(
		access, "frames",
		"[{\"function\":\"bump\",\"file\":\"/src/demo.c\",\"line\":55,\"inlined\":true},"
		"{\"function\":\"step\",\"file\":\"/src/demo.c\",\"line\":75,\"inlined\":false}]");
}

static void timer_text_nests_accesses_and_shows_no_hitm(void **state)
{
	scoped_profile profile;

	build_two_lines(&profile);
	autofree char *text = text_of(&profile, .fields = "+tot_hitm,mean_lcl");

	assert_has(text, "bpfc2c: timer engine, 2.0 s, 4,000 samples, none dropped\n");
	assert_has(text, "    75.0%  false sharing  ");
	assert_has(text, "  0x7000     counters\n");
	assert_has(
		text,
		"       0x0     8  read+write    37.5%  101      counters.first   step  demo.c:75\n"
		"                                                                   bump  demo.c:55 (inlined)\n"
		"       0x8     8  read+write    37.5%  102      counters.second  (same code)\n");
	assert_has(text, "Threads: demo (101,102) of process 100, on CPUs 0,1\n");
	assert_has(text, "caught the line changing hands between CPUs 2,700 times.");
	assert_has(text, "accesses are to bytes that no other thread writes.");
	assert_has(text, "Fix: ");
	assert_null(strcasestr(text, "hitm"));
	assert_lacks(text, "\033");
	assert_fits(text);
}

static void an_empty_report_says_how_much_it_saw(void **state)
{
	scoped_profile profile;

	build_profile(&profile, "timer");
	autofree char *nothing = text_of(&profile);

	assert_has(nothing, "too few samples");
	profile.info.fates[FATE_PRIVATE] = 3000;
	profile.info.fates[FATE_NO_ACCESS] = 900;
	profile.info.fates[FATE_UNDECODED] = 100;
	autofree char *quiet = text_of(&profile);

	assert_has(quiet, "No contended cachelines found. ");
	assert_has(
		quiet,
		"Of 4,000 samples, 75.0% used a known address, 2.5% an unknown one, and 22.5% no");
}

static void keys_sort_lines_before_top_cuts_them(void **state)
{
	scoped_profile profile;

	build_two_lines(&profile);
	for (const char *const *key = (const char *[]){ "dcacheline", "data", NULL }; *key; key++) {
		scoped_json *root = json_of(&profile, .sort = *key, .top = 1);

		assert_int_equal(json_array_size(at(root, "cachelines")), 1);
		assert_json(root, "cachelines/0/data", "\"backlog\"");
		assert_json(root, "cacheline_count", "2");
	}

	autofree char *text = text_of(&profile, .top = 1);

	assert_has(text, "(1 more finding; --top 2 lists all)");
	assert_lacks(text, "backlog");
}

static void fields_go_to_the_tables_that_have_them(void **state)
{
	scoped_profile profile;

	build_two_lines(&profile);
	autofree char *both = text_of(&profile, .fields = "dcacheline,symbol,pid,cl_srcline");
	autofree char *inner = text_of(&profile, .fields = "iaddr");
	autofree char *threads = text_of(&profile, .fields = "threads,tid");

	assert_has(both, "  #  Cacheline  Pid\n  0  0x7000     100\n");
	assert_has(both, "    Offset  Symbol  Pid  Source\n       0x0  step    100  demo.c:55\n");
	assert_has(inner, "Verdict");
	assert_has(threads, "  #  Threads  Thread ids\n");
	assert_has(inner, "    Offset  Code address\n       0x0  0x401112\n");
}

static void coalescing_joins_and_splits_accesses(void **state)
{
	scoped_profile profile;

	build_hardware(&profile);
	build_access(&profile, .line = 1, .code = build_code(&profile, 0x1230, "peek /src/a.c:30"),
		     .kind = ACCESS_LOAD, .tid = 101, .cpu = 1, .samples = 5,
		     .mem_class = LOCAL_HITM);

	scoped_json *usual = json_of(&profile);
	scoped_json *by_dso = json_of(&profile, .coalesce = "dso");
	scoped_json *by_tid = json_of(&profile, .coalesce = "tid,iaddr");
	scoped_json *by_name = json_of(&profile, .sort = "symbol");

	assert_json(usual, "cachelines/0/accesses/0/tids", "[101,102]");
	assert_json(usual, "cachelines/0/accesses/1/symbol", "\"peek\"");
	assert_json(by_dso, "cachelines/0/accesses/0/samples", "405");
	assert_json(by_dso, "cachelines/0/accesses/0/instructions", "2");
	assert_json(by_dso, "cachelines/0/accesses/0/symbol", "\"get\"");
	assert_int_equal(json_array_size(at(by_tid, "cachelines/0/accesses")), 4);
	assert_json(by_name, "cachelines/0/accesses/2/symbol", "\"set\"");
}

static void hardware_figures_add_up_as_in_perf(void **state)
{
	scoped_profile profile;

	build_hardware(&profile);
	scoped_json *root =
		json_of(&profile, .fields = "tot_hitm,tot_recs,percent_stores_l1hit,mean_load");

	assert_json(root, "totals/hitm_remote", "100");
	assert_json(root, "cachelines/0/hitm_local", "300");
	assert_json(root, "cachelines/0/nodes", "[0,1]");
	assert_json(root, "cachelines/0/latency",
		    "{\"hitm_remote\":300.0,\"hitm_local\":100.0,\"peer_remote\":null,"
		    "\"peer_local\":null,\"load\":null,\"all\":150.0}");
	assert_json(root, "cachelines/0/accesses/0/percent", "100.0");
	assert_json(
		root, "cachelines/0/accesses/1/fields",
		"{\"tot_hitm\":0,\"tot_recs\":200,\"percent_stores_l1hit\":100,\"mean_load\":null}");

	autofree char *text = text_of(&profile, .verbose = true);
	autofree char *shares = text_of(&profile, .node_info = 1);
	autofree char *cpus = text_of(&profile, .node_info = 2);
	autofree char *stats = text_of(&profile, .stats = true);

	assert_has(text, "400 of 600 samples had to fetch the line from another core's cache: ");
	assert_has(text, "300 local HITMs (mean 100 cycles), 100 remote HITMs");
	assert_fits(text);
	assert_has(shares, "0{1 cpu, 75.0% HITMs} 1{1 cpu, 25.0% HITMs}");
	assert_has(cpus, "0{1} 1{9}");
	assert_has(stats, "On 1 shared line\n");
	assert_lacks(stats, "config");
}

static void display_chooses_what_percent_is_of(void **state)
{
	scoped_profile profile;

	build_hardware(&profile);
	scoped_json *root =
		json_of(&profile, .findings.display = DISPLAY_REMOTE, .coalesce = "tid");

	assert_json(root, "percent_of", "\"remote HITMs\"");
	assert_json(root, "cachelines/0/accesses/0/tids", "[102]");
	assert_json(root, "cachelines/0/accesses/0/percent", "100.0");
	assert_json(root, "cachelines/0/accesses/1/percent", "0.0");

	autofree char *empty = text_of(&profile, .findings.display = DISPLAY_PEER);

	assert_has(empty, "No cacheline is contended by peer hits.");
}

static void double_lines_place_accesses_in_128_bytes(void **state)
{
	scoped_profile profile;

	build_profile(&profile, "timer");
	build_false_sharing(&profile, 0x7000, "low", 1000);
	build_false_sharing(&profile, 0x7040, "high", 1000);
	scoped_json *root = json_of(&profile, .findings.double_lines = true);
	autofree char *text = text_of(&profile, .findings.double_lines = true);

	assert_json(root, "cacheline_count", "1");
	assert_json(root, "cachelines/0/size", "128");
	assert_json(root, "cachelines/0/accesses/3/offset", "72");
	assert_has(text, "0x48     8  read+write    25.0%  102      high.second");
}

static void text_shows_only_the_sites_that_no_line_explains(void **state)
{
	scoped_profile profile;

	build_profile(&profile, "timer");
	build_spread_site(&profile);
	build_false_sharing(&profile, 0x7000, "counters", 200);
	table_id(
		&profile.sites, .code = 2, .kind = ACCESS_RMW, .revisits = 400,
		.seen = { [SEEN_SAMPLES] = 400, [SEEN_HANDOFFS] = 360, [SEEN_SIMULTANEOUS] = 360 });
	scoped_json *root = json_of(&profile, .sort = "percent");
	autofree char *text = text_of(&profile, .sort = "percent");

	assert_json(root, "sites/0/spread", "false");
	assert_json(root, "sites/1/stride", "64");
	assert_has(text, "#1  data used by scatter, about 64 lines: ");
	assert_lacks(text, "#2");
}

static void callers_stand_under_their_access(void **state)
{
	scoped_profile profile;

	build_profile(&profile, "timer");
	profile.info.contents |= CONTENT_CALLERS;
	uint32_t line = build_false_sharing(&profile, 0x7000, "counters", 1000);
	uint32_t caller = build_code(&profile, 0x3010, "serve /src/io.c:20");

	build_access(&profile, .line = line, .code = 1, .tid = 101, .samples = 1000,
		     .stack = table_id(&profile.stacks, .code = caller));
	scoped_json *root = json_of(&profile);
	autofree char *text = text_of(&profile);

	assert_json(root, "cachelines/0/accesses/0/callers/0/function", "\"serve\"");
	assert_has(text, "serve  io.c:20\n       0x8 ");

	profile.info.cut_stacks = 3;
	autofree char *cut = text_of(&profile);
	autofree char *hidden = text_of(&profile, .no_callers = true);

	assert_has(cut, "callers of 3 samples");
	assert_lacks(hidden, "callers");
}

static void sites_have_callers_and_text_does_not_repeat_them(void **state)
{
	scoped_profile profile;

	build_profile(&profile, "timer");
	profile.info.contents |= CONTENT_CALLERS;
	build_spread_site(&profile);
	build_false_sharing(&profile, 0x7000, "counters", 1000);
	/* Two calls on one source line. */
	for (uint32_t i = 0; i < 2; i++)
		table_id(&profile.stacks,
			 .code = build_code(&profile, 0x3010 + i, "serve /src/io.c:20"));
	table_for_each(id, &profile.accesses)
		profile.accesses.rows[id].stack = 1 + id % 2;
	scoped_json *root = json_of(&profile, .sort = "percent");
	autofree char *text = text_of(&profile, .sort = "percent", .findings.show_all = true);
	autofree char *verbose = text_of(&profile, .verbose = true);

	assert_json(root, "sites/0/spread", "false");
	assert_json(root, "sites/0/callers/0/samples", "2000");
	assert_json(root, "sites/1/spread", "true");
	assert_json(root, "sites/1/callers/0/function", "\"serve\"");
	assert_has(text, "(same code)\n            Called from: as above\n");
	assert_has(strstr(text, "#1  data used by scatter") ?: "", "serve  io.c:20");
	assert_has(verbose, "serve  io.c:20");
	assert_lacks(verbose, "as above");
}

/* Nameless mutexes that lie at every offset of their lines, as those of an array do. */
static void build_packed_locks(struct profile *profile)
{
	build_profile(profile, "timer");
	profile->info.contents |= CONTENT_CALLERS;
	uint32_t codes[] = { build_code(profile, 0x110, "pthread_mutex_lock /l.c:9"),
			     build_code(profile, 0x210, "pthread_mutex_unlock /u.c:4") };
	uint32_t calls[] = {
		table_id(&profile->stacks, .code = build_code(profile, 0x310, "get /a.c:2")),
		table_id(&profile->stacks, .code = build_code(profile, 0x410, "put /a.c:8")),
	};

	for (uint32_t i = 0; i < 1024; i++) {
		uint32_t lock = i / 4, unlocks = i / 2 % 2;
		uint32_t id = build_access(
			profile, .line = build_line(profile, 0x80000 + lock * LINE_SIZE, NULL),
			.code = codes[unlocks], .stack = calls[i % 2 && lock % 2],
			.offset = lock % 8 * 8, .size = 4, .tid = 101 + i % 2, .cpu = i % 2,
			.samples = unlocks ? 4 : 6, .handoffs = 1, .overlaps = 1);
		uint64_t *seen = profile->accesses.rows[id].seen;

		seen[SEEN_MEETINGS] = seen[SEEN_COLLISIONS] = 3;
		seen[SEEN_RECHECKS] = seen[SEEN_RECHECK_TAKEN] = 3;
	}
}

static void a_group_is_told_by_its_code_and_each_function_has_one_tree(void **state)
{
	scoped_profile profile;

	build_packed_locks(&profile);
	autofree char *text = text_of(&profile);
	autofree char *all = text_of(&profile, .findings.show_all = true, .verbose = true);

	assert_has(text, "various     4  read+write    60.0%");
	assert_lacks(text, "more accesses");
	assert_has(text, "    The accesses in pthread_mutex_lock (60.0%):\n"
			 "            Called from:\n"
			 "             75.0%  get  a.c:2\n"
			 "             25.0%  put  a.c:8\n"
			 "\n"
			 "    The accesses in pthread_mutex_unlock (40.0%):\n");
	assert_has(text, "Lock: pthread_mutex_lock, called from get a.c:2 and from put a.c:8\n");
	assert_has(all, " 0x38 ");
	assert_lacks(all, "The accesses in");
}

static void a_group_accounts_for_the_samples_that_have_no_rows(void **state)
{
	scoped_profile profile;

	build_profile(&profile, "timer");
	uint32_t site = build_spread_site(&profile);
	autofree char *whole = text_of(&profile);

	profile.sites.rows[site].seen[SEEN_SAMPLES] += 128;
	profile.info.fates[FATE_PRIVATE] += 128;
	autofree char *half = text_of(&profile);

	assert_lacks(whole, "in the same code");
	assert_has(half, "(and 50.0% in the same code, on lines not yet seen to be shared)");
}

static void a_line_without_a_name_goes_by_its_code(void **state)
{
	scoped_profile profile;

	build_profile(&profile, "timer");
	uint32_t line = build_line(&profile, 0x7000, NULL);

	profile.lines.rows[line].mapping = profile_string(&profile, "[heap]");
	for (uint32_t i = 0; i < 2; i++)
		build_access(&profile, .line = line,
			     .code = build_code(&profile, 16, "work /a.c:7"), .offset = 8 * i,
			     .tid = 101 + i, .cpu = i, .samples = 1000, .handoffs = 900);
	autofree char *text = text_of(&profile);
	scoped_json *root = json_of(&profile, .fields = "data");

	assert_has(text, "0x7000     data used by work\n");
	assert_has(text, "#0  data used by work in [heap]: ");
	assert_json(root, "cachelines/0/fields/data", "\"[heap]\"");
}

static void a_lock_is_named_for_its_busiest_function(void **state)
{
	scoped_profile profile;

	build_profile(&profile, "timer");
	uint32_t line = build_line(&profile, 0x7000, "a_lock");
	uint32_t call = table_id(&profile.stacks, .code = build_code(&profile, 0x10, "get /a.c:2"));

	for (uint32_t i = 0; i < 3; i++)
		build_access(
			&profile, .line = line, .stack = call, .tid = 101 + i % 2, .cpu = i % 2,
			.code = build_code(&profile, i ? 0x120 : 0x220,
					   i ? "pthread_mutex_lock /l.c:9"
					     : "__lll_lock_wait /l.c:4"),
			.samples = i ? 1000 : 1, .handoffs = i ? 900 : 0, .overlaps = i ? 900 : 0);
	scoped_json *root = json_of(&profile);

	assert_json(root, "cachelines/0/lock", "\"pthread_mutex_lock, called from get a.c:2\"");
}

static void a_series_of_periods_explains_each_term_once(void **state)
{
	unsigned int explained = 0;
	scoped_profile quiet;
	scoped_profile busy;

	build_profile(&quiet, "timer");
	quiet.info.fates[FATE_PRIVATE] = 4000;
	build_two_lines(&busy);
	for (int round = 0; round < 2; round++) {
		autofree char *empty = text_of(&quiet, .explained = &explained, .width = 999);
		autofree char *full = text_of(&busy, .explained = &explained, .width = 999);

		assert_int_equal(!strstr(empty, "still scales badly"), round);
		assert_int_equal(!strstr(full, "Samples is a share"), round);
	}
}

static void json_fields_keep_the_names_of_kinds(void **state)
{
	scoped_profile profile;

	build_two_lines(&profile);
	scoped_json *root = json_of(&profile, .fields = "kind");

	assert_json(root, "cachelines/0/accesses/0/fields/kind", "\"rmw\"");
}

static void a_share_that_the_counts_do_not_give_is_explained(void **state)
{
	scoped_profile profile;

	build_hardware(&profile);
	uint32_t line = build_line(&profile, 0x8000, "rare");
	uint32_t access = build_access(&profile, .line = line, .code = 1, .tid = 101, .cpu = 1,
				       .samples = 100, .mem_class = LOCAL_HITM);
	autofree char *even = text_of(&profile);

	profile.accesses.rows[access].period *= 10;
	autofree char *uneven = text_of(&profile);

	assert_lacks(even, "weighted");
	assert_has(uneven, "weighted");
}

static void every_key_renders_for_every_engine(void **state)
{
	struct words names = dimension_names();
	scoped_profile timer;
	scoped_profile hardware;

	build_two_lines(&timer);
	build_hardware(&hardware);
	for (size_t i = 0; i < 2 * names.count; i++) {
		const struct dimension *dimension = dimension_at(i / 2);
		bool groups = dimension->property && dimension->flags & OF_ACCESSES;
		struct report_options options = { .sort = dimension->name,
						  .fields = dimension->name,
						  .coalesce = groups ? dimension->name : NULL };
		autofree char *text =
			render_to_string(cachelines_text, i % 2 ? &timer : &hardware, &options);
		scoped_json *root = parsed_report(i % 2 ? &timer : &hardware, &options);

		assert_int_equal(dimension_index(dimension->name), i / 2);
		assert_non_null(at(root, dimension->flags & OF_LINES
						 ? "cachelines/0/fields"
						 : "cachelines/0/accesses/0/fields"));
		assert_fits(text);
	}
}

static void wrong_keys_are_refused_at_both_levels(void **state)
{
	assert_int_equal(cachelines_check(OPTIONS(.sort = "offset,tot_hitm", .coalesce = "pid")),
			 0);
	assert_int_equal(cachelines_check(OPTIONS(.sort = "dcachline")), -1);
	assert_int_equal(cachelines_check(OPTIONS(.fields = "offset,symbl")), -1);
	assert_int_equal(cachelines_check(OPTIONS(.coalesce = "samples")), -1);
}

static void options_hide_what_they_name(void **state)
{
	scoped_profile profile;

	build_profile(&profile, "timer");
	build_false_sharing(&profile, 0x7abc00, NULL, 1000);
	for (int json = 0; json < 3; json++) {
		render_function *render = (render_function *[]){ cachelines_text, cachelines_json,
								 render_html }[json];
		autofree char *shown =
			render_to_string(render, &profile, OPTIONS(.fields = "+iaddr"));
		autofree char *hidden =
			render_to_string(render, &profile,
					 OPTIONS(.fields = "+iaddr", .hide_addresses = true,
						 .no_inline = true, .no_source = true));

		for (const char *const *part =
			     (const char *[]){ "7abc00", "401112", "bump", "demo.c", NULL };
		     *part; part++) {
			assert_has(shown, *part);
			assert_lacks(hidden, *part);
		}
	}
}

static void crowded_lines_with_long_names_still_fit(void **state)
{
	const char *type = "app::detail::Registry<std::basic_string<char, std::char_traits<char>>, "
			   "std::shared_ptr<app::detail::ConnectionStatistics>>";
	const char *cgroup =
		"/system.slice/docker-"
		"0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef.scope";
	autofree char *chain =
		xasprintf("%s::record /src/registry.h:120|%s::bump /src/a.h:3", type, type);
	scoped_profile profile;

	build_profile(&profile, "timer");
	uint32_t line = build_line(&profile, 0xffffffff81000000, type);

	for (uint32_t i = 0; i < 2000; i++)
		build_access(&profile, .line = line, .code = build_code(&profile, i % 50, chain),
			     .offset = i % 4 * 8, .tid = 4000000 + 2 * i, .cpu = i % 256,
			     .cgroup = cgroup, .field = type, .samples = 100, .handoffs = 90,
			     .siblings = 9);
	build_access(&profile, .line = line, .code = 1, .offset = 56, .kind = ACCESS_STORE,
		     .tid = 7, .samples = 1);

	autofree char *text = text_of(&profile);
	autofree char *full =
		text_of(&profile, .full_symbols = true, .verbose = true, .findings.show_all = true);

	assert_fits(text);
	assert_has(text, "::record  registry.h:120\n");
	assert_has(text, "0x38     8  write");
	assert_has(text, "(89 more accesses with");
	assert_has(text, "container 0123456789ab");
	assert_has(full, "18,000 between sibling");
	assert_lacks(full, "more accesses");
	assert_has(full, "std::shared_ptr<app::detail::ConnectionStatistics>>::record");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(json_keeps_its_contract),
		cmocka_unit_test(timer_text_nests_accesses_and_shows_no_hitm),
		cmocka_unit_test(an_empty_report_says_how_much_it_saw),
		cmocka_unit_test(keys_sort_lines_before_top_cuts_them),
		cmocka_unit_test(fields_go_to_the_tables_that_have_them),
		cmocka_unit_test(coalescing_joins_and_splits_accesses),
		cmocka_unit_test(hardware_figures_add_up_as_in_perf),
		cmocka_unit_test(display_chooses_what_percent_is_of),
		cmocka_unit_test(double_lines_place_accesses_in_128_bytes),
		cmocka_unit_test(text_shows_only_the_sites_that_no_line_explains),
		cmocka_unit_test(callers_stand_under_their_access),
		cmocka_unit_test(sites_have_callers_and_text_does_not_repeat_them),
		cmocka_unit_test(a_group_is_told_by_its_code_and_each_function_has_one_tree),
		cmocka_unit_test(a_group_accounts_for_the_samples_that_have_no_rows),
		cmocka_unit_test(a_line_without_a_name_goes_by_its_code),
		cmocka_unit_test(a_lock_is_named_for_its_busiest_function),
		cmocka_unit_test(a_series_of_periods_explains_each_term_once),
		cmocka_unit_test(json_fields_keep_the_names_of_kinds),
		cmocka_unit_test(a_share_that_the_counts_do_not_give_is_explained),
		cmocka_unit_test(every_key_renders_for_every_engine),
		cmocka_unit_test(wrong_keys_are_refused_at_both_levels),
		cmocka_unit_test(options_hide_what_they_name),
		cmocka_unit_test(crowded_lines_with_long_names_still_fit),
	};

	capture_messages();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
