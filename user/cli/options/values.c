#include "cli/options/values.h"

#include <ctype.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <string.h>

#include "base/clock.h"
#include "base/cpulist.h"
#include "base/diag.h"
#include "cli/options/units.h"

#define SPACES " \t\r\n"
#define SEPARATORS "," SPACES

#define FIELD(argument, type) (*(type *)(argument)->field)

char *options_keep(struct options *options, char *text)
{
	return *vec_push(&options->owned, text);
}

static int expected(const struct argument *argument, const char *what)
{
	return fail("%s needs %s, not '%s'", argument->name, what, argument->text);
}

static char *trimmed(const char *text, size_t length)
{
	for (; length && isspace((unsigned char)*text); length--)
		text++;
	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	return xstrndup(text, length);
}

/*
 * The next item of a list, which the caller frees; NULL after the last. A separator inside <>, ()
 * or {} belongs to the item, as in a C++ name or a group of events.
 */
static char *next_item(const char **list, const char *separators)
{
	const char *start = *list + strspn(*list, SEPARATORS), *end = start;
	size_t depth = 0;

	for (; *end && (depth || !strchr(separators, *end)); end++) {
		if (strchr("<({", *end))
			depth++;
		else if (depth && strchr(">)}", *end))
			depth--;
	}
	*list = end;
	return end > start ? trimmed(start, end - start) : NULL;
}

#define for_each_item(item, text, separators)                                     \
	for (const char *rest_ = (text); rest_; rest_ = NULL)                     \
		for (autofree char *(item) = next_item(&rest_, separators); item; \
		     free(item), (item) = next_item(&rest_, separators))

int parse_flag(const struct argument *argument)
{
	FIELD(argument, bool) = true;
	return 0;
}

int parse_clear(const struct argument *argument)
{
	FIELD(argument, bool) = false;
	return 0;
}

int parse_repeat(const struct argument *argument)
{
	FIELD(argument, unsigned int) += 1;
	return 0;
}

int parse_string(const struct argument *argument)
{
	FIELD(argument, const char *) = argument->text;
	return 0;
}

int parse_append(const struct argument *argument)
{
	vec_push(&FIELD(argument, string_list), (char *)argument->text);
	return 0;
}

static int check_range(const struct argument *argument, uint64_t value, uint64_t per_unit,
		       const char *unit)
{
	const struct option_spec *spec = argument->spec;
	bool low = value < spec->least;

	if (!low && value <= spec->most)
		return 0;
	return fail("%s must be at %s %.16g%s, not '%s'", argument->name, low ? "least" : "most",
		    (double)(low ? spec->least : spec->most) / per_unit, unit, argument->text);
}

int parse_number(const struct argument *argument)
{
	uint64_t number;

	if (!scan_number(argument->text, &number))
		return expected(argument, "a whole number");
	FIELD(argument, unsigned int) = number;
	return check_range(argument, number, 1, "");
}

int parse_time(const struct argument *argument)
{
	if (!scan_time(argument->text, argument->field))
		return expected(argument, "a time such as 2, 0.5, 500ms, 10s, 5m or 1h");
	return check_range(argument, FIELD(argument, uint64_t), NS_PER_S, " s");
}

int parse_size(const struct argument *argument)
{
	if (!scan_size(argument->text, argument->field))
		return expected(argument, "a size such as 64K, 500M or 2G");
	return check_range(argument, FIELD(argument, uint64_t), 1024, "K");
}

int parse_timestamp(const struct argument *argument)
{
	if (scan_timestamp(argument->text, argument->now_ns, argument->field))
		return 0;
	return expected(argument, "a time such as 2h (ago), 09:30, yesterday, '2026-01-31 09:30', "
				  "2026-01-31T09:30:00Z or @1769851800");
}

int parse_percent(const struct argument *argument)
{
	double *percent = argument->field;

	if (scan_percent(argument->text, percent) && *percent > 0 && *percent <= 100)
		return 0;
	return expected(argument, "a percentage above 0 and up to 100, such as 0.5 or 1%");
}

int parse_cost_limit(const struct argument *argument)
{
	struct cost_limit *limit = argument->field;

	limit->given = true;
	if (scan_percent(argument->text, &limit->percent) && limit->percent <= 100)
		return 0;
	return expected(argument, "a percentage of the CPU time from 0 to 100, such as 5 or 2.5%");
}

int parse_cpus(const struct argument *argument)
{
	struct cpulist list;

	if (!cpulist_parse(&list, argument->text))
		return expected(argument, "a list of CPUs such as 0,2-5");
	const char *before = FIELD(argument, const char *);

	FIELD(argument, const char *) =
		options_keep(argument->options, before ? xasprintf("%s %s", before, argument->text)
						       : xstrdup(argument->text));
	return 0;
}

int parse_pids(const struct argument *argument)
{
	for_each_item(item, argument->text, SEPARATORS)
	{
		unsigned long pid = strtoul(item, NULL, 10);

		if (item[strspn(item, "0123456789")])
			return fail("%s needs process ids, not '%s'; `pidof %s` may find them",
				    argument->name, item, item);
		if (!pid || pid > INT32_MAX)
			return fail("%s: no process can have the id %s", argument->name, item);
		vec_push(&argument->options->pids, (pid_t)pid);
	}
	return 0;
}

int parse_names(const struct argument *argument)
{
	for_each_item(item, argument->text, ",\n") vec_push(
		&FIELD(argument, string_list), options_keep(argument->options, xstrdup(item)));
	return 0;
}

/* Stores `before`, if any, and the value's items, with single commas between them. */
static void join_items(const struct argument *argument, const char *before)
{
	char *joined = xcalloc(strlen(before) + strlen(argument->text) + 2, 1);
	char *end = stpcpy(joined, before);

	for_each_item(item, argument->text, SEPARATORS) end =
		stpcpy(stpcpy(end, end > joined ? "," : ""), item);
	FIELD(argument, const char *) = options_keep(argument->options, joined);
}

int parse_keys(const struct argument *argument)
{
	join_items(argument, "");
	return 0;
}

int parse_events(const struct argument *argument)
{
	join_items(argument, FIELD(argument, const char *) ?: "");
	return 0;
}

/* "false_sharing", "False sharing" and "false" all name "false-sharing". */
static bool names_choice(const char *word, const char *name)
{
	for (; *word && *name; word++, name++)
		if (tolower((unsigned char)*word) != *name &&
		    !(strchr("-_ ", *word) && strchr("-_", *name)))
			return false;
	return !*word && (!*name || *name == '-');
}

/* The index of the word among the option's choices. */
static int find_choice(const struct argument *argument, const char *typed)
{
	struct words choices = argument->spec->choices;
	autofree char *word = trimmed(typed, strlen(typed));

	for (size_t i = 0; i < choices.count; i++)
		if (words_at(choices, i) && names_choice(word, words_at(choices, i)))
			return i;
	return words_choose(choices, word, argument->name, "value");
}

int parse_choice(const struct argument *argument)
{
	int index = find_choice(argument, argument->text);

	if (index < 0)
		return -1;
	FIELD(argument, unsigned int) = index;
	return 0;
}

int parse_format(const struct argument *argument)
{
	autofree char *name = trimmed(argument->text, strlen(argument->text));

	FIELD(argument, const struct format *) = format_find(name);
	return FIELD(argument, const struct format *) ? 0 : -1;
}

bool is_color(const char *word)
{
	return !strcasecmp(word, "auto") || !strcasecmp(word, "always") ||
	       !strcasecmp(word, "never");
}

int parse_color(const struct argument *argument)
{
	FIELD(argument, unsigned int) = COLOR_ALWAYS;
	return argument->text ? parse_choice(argument) : 0;
}

int parse_no_color(const struct argument *argument)
{
	FIELD(argument, unsigned int) = COLOR_NEVER;
	return 0;
}

static int add_masks(const struct argument *argument, const char *separators, uint64_t *mask)
{
	const struct named_mask *masks = (const void *)argument->spec->choices.first;

	for_each_item(item, argument->text, separators)
	{
		int index = find_choice(argument, item);

		if (index < 0)
			return -1;
		*mask |= masks[index].mask;
	}
	return 0;
}

int parse_branch_filter(const struct argument *argument)
{
	uint64_t *mask = argument->field;

	if (add_masks(argument, SEPARATORS, mask) < 0)
		return -1;
	if (!(*mask & ~(PERF_SAMPLE_BRANCH_PLM_ALL | PERF_SAMPLE_BRANCH_TYPE_SAVE |
			PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_NO_CYCLES)))
		*mask |= PERF_SAMPLE_BRANCH_ANY;
	return 0;
}

int parse_verdicts(const struct argument *argument)
{
	uint64_t mask = 0;

	if (add_masks(argument, ",", &mask) < 0)
		return -1;
	FIELD(argument, unsigned int) |= mask;
	return 0;
}

enum call_graph_word {
	WORD_NONE,
	WORD_CALLER,
	WORD_CALLEE,
	WORD_DEFAULT, /* one of perf's that asks for what we do anyway */
	WORD_UNUSED,  /* one of perf's that we have no counterpart of */
};

static int call_graph_word(const char *word)
{
	static const struct named_mask words[] = {
		{ "none", WORD_NONE },	      { "caller", WORD_CALLER },
		{ "callee", WORD_CALLEE },    { "fp", WORD_DEFAULT },
		{ "graph", WORD_DEFAULT },    { "percent", WORD_DEFAULT },
		{ "function", WORD_DEFAULT }, { "dwarf", WORD_UNUSED },
		{ "lbr", WORD_UNUSED },	      { "flat", WORD_UNUSED },
		{ "fractal", WORD_UNUSED },   { "folded", WORD_UNUSED },
		{ "address", WORD_UNUSED },   { "srcline", WORD_UNUSED },
		{ "branch", WORD_UNUSED },    { "period", WORD_UNUSED },
		{ "count", WORD_UNUSED },
	};
	double threshold;

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (!strcasecmp(word, words[i].name))
			return words[i].mask;
	return scan_percent(word, &threshold) ? WORD_UNUSED : -1;
}

bool is_call_graph(const char *word)
{
	autofree char *first = next_item(&word, SEPARATORS);

	return first && call_graph_word(first) >= 0;
}

int parse_call_graph(const struct argument *argument)
{
	struct report_options *report = &argument->options->report;

	report->no_callers = false;
	for_each_item(item, argument->text, SEPARATORS)
	{
		switch (call_graph_word(item)) {
		case WORD_NONE:
			report->no_callers = true;
			break;
		case WORD_CALLER:
			report->order = ORDER_CALLER;
			break;
		case WORD_CALLEE:
			report->order = ORDER_CALLEE;
			break;
		case WORD_DEFAULT:
			break;
		case WORD_UNUSED:
			warning("%s: perf's '%s' has no effect here", argument->name, item);
			break;
		default:
			return expected(argument, "caller, callee or none");
		}
	}
	FIELD(argument, bool) = true;
	return 0;
}
