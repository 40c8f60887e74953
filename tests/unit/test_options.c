#include <linux/perf_event.h>
#include <string.h>

#include "base/clock.h"
#include "cli/options/option_table.h"
#include "cli/options/parse.h"
#include "cli/options/units.h"
#include "unit.h"
#include "unit/messages.h"

/* 2026-01-31T09:30:00Z */
#define NOW_S 1769851800ULL

static struct options options;

/* Words are parted by spaces; '~' stands for a space inside one, and '' for an empty one. */
static int parse(const char *line)
{
	static char text[1024], *words[64];
	size_t count = 0;

	snprintf(text, sizeof(text), "%s", line);
	for (char *word = strtok(text, " "); word; word = strtok(NULL, " "))
		words[count++] = strcmp(word, "''") != 0 ? word : word + 2;
	words[count] = NULL;
	for (size_t i = 0; i < count; i++)
		for (char *tilde; (tilde = strchr(words[i], '~'));)
			*tilde = ' ';
	capture_messages();
	options_deinit(&options);
	return options_parse(&options, words, NOW_S * NS_PER_S);
}

static void accept_line(const char *line)
{
	if (parse(line) < 0)
		fail_msg("'%s' was refused: %s", line, captured_messages());
}

static void test_table_is_sound(void **state)
{
	for (const struct option_spec *spec = option_table; spec->name; spec++) {
		assert_ptr_equal(option_by_name(spec->name), spec);
		assert_true(!spec->alias || option_by_name(spec->alias) == spec);
		assert_true(spec->commands && spec->help);
		for (int id = 0; spec->letter && id < COMMAND_COUNT; id++)
			if ((spec->letter_commands ?: spec->commands) & 1U << id)
				assert_ptr_equal(option_by_letter(spec->letter, id), spec);
	}

	struct words formats = option_by_name("format")->choices;

	for (size_t i = 0; i < formats.count; i++)
		assert_non_null(format_find(words_at(formats, i)));
}

static void test_spellings_of_pids(void **state)
{
	static const char *const lines[] = {
		"-p 7,12",    "-p7,12",	    "--pid=7,12", "--pid 12,~7", "-p 7, 12",
		"-p 7 -p 12", "-p 12 7 12", "-p 7\n12\n", "-up 7,12,",	 "-p=7,12",
	};

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		accept_line(lines[i]);
		assert_int_equal(options.collect.target.pid_count, 2);
		assert_int_equal(options.collect.target.pids[0], 7);
		assert_int_equal(options.collect.target.pids[1], 12);
	}
}

static void test_commands_and_operands(void **state)
{
	accept_line("--format JSON -o report report a.data history");
	assert_int_equal(options.command, COMMAND_REPORT);
	assert_string_equal(options.output, "report");
	assert_string_equal(options.format->name, "json");
	assert_int_equal(options.inputs.count, 2);
	assert_false(options.machine.live);

	accept_line("report");
	assert_string_equal(options.inputs.items[0], "bpfc2c.data");

	accept_line("-- top -p 1");
	assert_int_equal(options.command, COMMAND_CACHELINES);
	assert_string_equal(options.collect.target.command[2], "1");
	assert_int_equal(options.collect.target.pid_count, 0);

	accept_line("record -g sleep --help");
	assert_false(options.help);
	assert_string_equal(options.collect.target.command[0], "sleep");
	assert_string_equal(options.output, "bpfc2c.data");

	accept_line("-uo report");
	assert_int_equal(options.command, COMMAND_CACHELINES);

	accept_line("./server report");
	assert_int_equal(options.command, COMMAND_CACHELINES);

	accept_line("annotate -g main -- ./a");
	assert_string_equal(options.report.symbol, "main");

	accept_line("annotate ./server 8");
	assert_null(options.report.symbol);
	assert_string_equal(options.collect.target.command[0], "./server");

	accept_line("annotate net/http.Serve ./server");
	assert_string_equal(options.report.symbol, "net/http.Serve");
	assert_string_equal(options.collect.target.command[0], "./server");

	accept_line("help diff");
	assert_true(options.help);
	assert_int_equal(options.command, COMMAND_DIFF);

	accept_line("agent");
	assert_true(options.collect.max_overhead == 0.25 && options.interval_ns);
}

static void test_spellings_of_perf(void **state)
{
	accept_line("report -k vmlinux -NN -d lcl -c pid,~iaddr --stdio -i perf.data");
	assert_string_equal(options.machine.vmlinux, "vmlinux");
	assert_false(options.collect.exclude_user);
	assert_int_equal(options.report.node_info, 2);
	assert_int_equal(options.report.findings.display, DISPLAY_LOCAL);
	assert_string_equal(options.report.coalesce, "pid,iaddr");

	accept_line("-gk -F 4k");
	assert_true(options.collect.exclude_user && options.callers);
	assert_int_equal(options.collect.frequency, 4000);

	accept_line("profile -g graph,0.5,caller");
	assert_int_equal(options.report.order, ORDER_CALLER);
	assert_non_null(strstr(captured_messages(), "'0.5' has no effect"));

	accept_line("profile -g none");
	assert_true(options.report.no_callers);

	accept_line("branches -j any_call,u");
	assert_int_equal(options.report.branch_filter,
			 PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_USER);

	accept_line("annotate -e {cpu-clock,~page-faults}, cs -e faults");
	assert_string_equal(options.collect.events, "{cpu-clock, page-faults},cs,faults");
}

static void test_gate_options(void **state)
{
	accept_line("--fail-on False~Sharing,~mixed --ignore pair<int,~long>,~struct~session");
	assert_int_equal(options.fail_on, 1 << VERDICT_FALSE | 1 << VERDICT_MIXED);
	assert_int_equal(options.ignore.count, 2);
	assert_string_equal(options.ignore.items[0], "pair<int, long>");
	assert_string_equal(options.ignore.items[1], "struct session");
	assert_false(options.fail_above.given);
	accept_line("--fail-above 0 --ignore traffic");
	assert_true(options.fail_above.given && options.fail_above.percent == 0);

	static const char *const spellings[] = { "--fail-above 5.5", "--fail-above=5.5%",
						 "--fail-above 5,5", "--fail-above ~5,50~%~" };

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		accept_line(spellings[i]);
		assert_true(options.fail_above.percent == 5.5);
	}
}

static void test_contents(void **state)
{
	static const struct {
		const char *line;
		unsigned int contents;
	} cases[] = {
		{ "", CONTENT_CACHELINES },
		{ "-g none", CONTENT_CACHELINES },
		{ "record -g --profile", CONTENT_CACHELINES | CONTENT_HITS | CONTENT_CALLERS },
		{ "record -b", CONTENT_CACHELINES | CONTENT_BRANCHES },
		{ "c2c record", CONTENT_CACHELINES },
		{ "branches", CONTENT_BRANCHES },
		{ "annotate -e cs", CONTENT_HITS },
		{ "profile -i x", CONTENT_HITS | CONTENT_CALLERS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		accept_line(cases[i].line);
		assert_int_equal(options.collect.contents, cases[i].contents);
	}
}

static void test_refusals(void **state)
{
	static const char *const cases[][2] = {
		{ "reprot", "did you mean 'report'" },
		{ "4101", "use -p 4101" },
		{ "sleep 1", "put -- before it" },
		{ "profile perf.data", "give it with -i" },
		{ "--", "a command must follow" },
		{ "--duraton 1", "did you mean --duration" },
		{ "-duration 1", "two dashes" },
		{ "report \u2014top 3", "two hyphens: --top" },
		{ "-Z", "unknown option -Z" },
		{ "report --json", "use --format json" },
		{ "report --tui", "`bpfc2c top`" },
		{ "profile --no-children", "-s +self" },
		{ "record --tui", "`bpfc2c record --help`" },
		{ "--duration", "needs a value" },
		{ "-p --duration 1", "-p needs a value" },
		{ "-p ''", "-p needs a value" },
		{ "-p ,", "-p needs a value" },
		{ "-G ~", "-G needs a value" },
		{ "-C ''", "-C needs a value" },
		{ "-p nginx", "pidof nginx" },
		{ "-p 0", "no process" },
		{ "-p 99999999999999999999", "no process" },
		{ "-C 3-1", "list of CPUs" },
		{ "-G web -G db", "only once" },
		{ "annotate main --symbol step", "only once" },
		{ "-a -p 1", "one of them" },
		{ "-u -k", "give neither" },
		{ "--user nobody -p 1", "none follows" },
		{ "--duration 1x", "500ms" },
		{ "--duration -1", "500ms" },
		{ "--duration 0", "at least" },
		{ "--duration 99999999999999999999999", "at most" },
		{ "--interval-count 3", "needs --interval" },
		{ "-F 0", "at least 1" },
		{ "-F 1.5", "whole number" },
		{ "--top 4294967296", "at most" },
		{ "--max-overhead 101%", "percentage" },
		{ "--engine pebz", "did you mean 'pebs'" },
		{ "--engine timer -l 30", "no latency" },
		{ "--format jsno", "did you mean 'json'" },
		{ "--show-all=yes", "takes no value" },
		{ "-s ofset", "offset" },
		{ "--fail-on flase-sharing", "did you mean 'false-sharing'" },
		{ "--ignore x", "--fail-on" },
		{ "--fail-above 101", "from 0 to 100" },
		{ "--fail-above -1", "from 0 to 100" },
		{ "--fail-above 5,5,5", "from 0 to 100" },
		{ "--fail-above 2cores", "percentage of the CPU time" },
		{ "report -b --fail-above 5", "--fail-above needs the cacheline view" },
		{ "--with-children", "needs a parent" },
		{ "--listen :1", "it is for: agent" },
		{ "report -F 99", "at record time" },
		{ "-i x --engine timer", "at record time" },
		{ "-i x -- true", "one of them" },
		{ "--since 1h", "-i" },
		{ "report --since 1h --until 2h", "later than --until (2026-01-31T07:30:00Z)" },
		{ "report --since 01/02/2026", "2026-01-31" },
		{ "diff a", "two profiles" },
		{ "diff - -", "only once" },
		{ "diff a b --format html", "text or json" },
		{ "agent --history-age 1d", "--history FOLDER" },
		{ "doctor now", "unexpected 'now'" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		if (parse(cases[i][0]) == 0 || !strstr(captured_messages(), cases[i][1]))
			fail_msg("'%s' should be refused with '%s', not: %s", cases[i][0],
				 cases[i][1], captured_messages());
}

static void test_an_option_without_effect_says_so(void **state)
{
	static const char *const cases[][2] = {
		{ "--format html --fields pid", "--fields does not change" },
		{ "--format folded -s pid", "--sort has no effect" },
		{ "--format json --stats", "--stats has no effect" },
		{ "--profile", "`bpfc2c profile` shows" },
		{ "-j any_call", "`bpfc2c branches` shows" },
		{ "report -e cycles", "--event has no effect" },
		{ "report --profile --double-cl", "for the cacheline view" },
		{ "profile --group", "`bpfc2c annotate` shows" },
		{ "profile --format pprof --top 3", "every stack" },
		{ "branches -g", "without --branch-history" },
		{ "annotate -g", "shows no callers" },
		{ "annotate main --top 3", "names one function" },
		{ "annotate main --format folded", "--symbol has no effect" },
		{ "-o lines.pb.gz", "add --format pprof" },
		{ "-o report.HTML", "add --format html" },
		{ "diff a b -o changes.json", "add --format json" },
	};
	static const char *const effective[] = {
		"--format html --profile -s pid -o a.html",
		"--format text -o a.json",
		"--format folded --top 3 -g",
		"-j any_call --branch-history",
		"branches -g --branch-history",
		"annotate --top 3 --group -d rmt",
		"record --profile -j any_call -o a.json",
		"report --no-color --stats",
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		accept_line(cases[i][0]);
		assert_message(cases[i][1]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(effective); i++) {
		accept_line(effective[i]);
		assert_string_equal(captured_messages(), "");
	}
}

struct quantity {
	const char *text;
	uint64_t value; /* 0: it is refused */
};

static void check_quantities(bool (*scan)(const char *, uint64_t *), const struct quantity *cases,
			     uint64_t unit)
{
	for (; cases->text; cases++) {
		uint64_t value;

		if ((scan(cases->text, &value) ? value : 0) != cases->value * unit)
			fail_msg("'%s' is misread", cases->text);
	}
}

static void test_quantities(void **state)
{
	static const struct quantity times_ms[] = {
		{ "2", 2000 },
		{ ".5", 500 },
		{ "500MS", 500 },
		{ " 10 s ", 10000 },
		{ "1h30m", 5400000 },
		{ "5min", 300000 },
		{ "0.1", 100 },
		{ "1h30", 0 },
		{ "0,5", 0 },
		{ "1e3", 0 },
		{ "inf", 0 },
		{ "1.2.3", 0 },
		{},
	};
	static const struct quantity sizes[] = {
		{ "4096", 4096 }, { "1.5KiB", 1536 }, { "2 g", 2ULL << 30 }, { "1x", 0 }, {},
	};
	static const struct quantity numbers[] = {
		{ "4,000", 4000 }, { "1.1kHz", 1100 }, { "010", 10 }, { "1,5", 0 }, {},
	};

	check_quantities(scan_time, times_ms, NS_PER_MS);
	check_quantities(scan_size, sizes, 1);
	check_quantities(scan_number, numbers, 1);
}

static bool scan_at_now(const char *text, uint64_t *ns)
{
	return scan_timestamp(text, NOW_S * NS_PER_S, ns);
}

static void test_moments(void **state)
{
	static const struct quantity moments_s[] = {
		{ "now", NOW_S },
		{ "2h", NOW_S - 7200 },
		{ "-2h", NOW_S - 7200 },
		{ "2 hours ago", NOW_S - 7200 },
		{ "@1769851800", NOW_S },
		{ "2026-01-31T09:30:00Z", NOW_S },
		{ "2026-01-31T09:30:00.25+01:00", NOW_S - 3600 },
		{ "2026-01-31T09:30:00,855115422+00:00", NOW_S },
		{ "20260131T093000.908Z", NOW_S },
		{ "20260230T093000Z", 0 },
		{ "1769851800", 0 },
		{ "2026-01-31 09:30 UTC", NOW_S },
		{ "2026-01-31 11:30", NOW_S },
		{ "11:00", NOW_S - 1800 },
		{ "12:00", NOW_S + 1800 - 86400 },
		{ "today", NOW_S - 41400 },
		{ "yesterday 11:30", NOW_S - 86400 },
		{ "2026-02-30", 0 },
		{ "25:00", 0 },
		{ "2", 0 },
		{},
	};

	setenv("TZ", "EET-2", 1);
	tzset();
	check_quantities(scan_at_now, moments_s, NS_PER_S);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_table_is_sound),
		cmocka_unit_test(test_spellings_of_pids),
		cmocka_unit_test(test_commands_and_operands),
		cmocka_unit_test(test_spellings_of_perf),
		cmocka_unit_test(test_gate_options),
		cmocka_unit_test(test_contents),
		cmocka_unit_test(test_refusals),
		cmocka_unit_test(test_an_option_without_effect_says_so),
		cmocka_unit_test(test_quantities),
		cmocka_unit_test(test_moments),
	};

	capture_messages();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
