#include "cli/options/parse.h"

#include <ctype.h>
#include <string.h>

#include "base/diag.h"
#include "cli/options/option_table.h"
#include "cli/options/resolve.h"
#include "report/text_format.h"

struct parser {
	struct options *options;
	char *const *next;
	uint64_t now_ns;
	bool named_command;
};

static bool is_option(const char *word)
{
	return word[0] == '-' && word[1];
}

static bool ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

static int find_command(const char *word)
{
	for (int id = 0; id < COMMAND_COUNT; id++)
		if (*word && !strcmp(word, commands[id].name))
			return id;
	return -1;
}

static int misplaced_option(const struct option_spec *spec, const char *name,
			    enum command_id command)
{
	autofree char *title = command_title(command);
	const char *names[COMMAND_COUNT] = {};

	if (spec->flags & OPTION_SAMPLING && 1U << command & (IN(REPORT) | IN(DIFF)))
		return fail("%s had to be given at record time: %s only reads files", name, title);
	for (int id = 0; id < COMMAND_COUNT; id++)
		if (spec->commands & 1U << id)
			names[id] = *commands[id].name ? commands[id].name : "plain bpfc2c";

	autofree char *others = words_join(WORDS(names));

	return fail("%s does not apply to %s; it is for: %s", name, title, others);
}

/* What does the job of an option that people know from perf and other tools; else NULL. */
static const char *counterpart(const char *name)
{
	static const char *const known[][2] = {
		{ "--json", "use --format json" },
		{ "--html", "use --format html" },
		{ "--pprof", "use --format pprof" },
		{ "--folded", "use --format folded" },
		{ "--tui", "use `bpfc2c top`" },
		{ "--no-children", "`bpfc2c profile -s +self` ranks by Self" },
		{ "--show-nr-samples", "use --fields +samples" },
		{ "-n", "use --fields +samples, or --top N" },
		{ "--percent-limit", "use --top N" },
		{ "--force", "leave it out: a file of any owner is read" },
		{ "-f", "leave it out: a file of any owner is read" },
		{ "--tid", "-p takes a process, and -c tid tells its threads apart" },
		{ "-t", "-p takes a process, and --duration a time" },
		{ "-I", "use --interval" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (!strcmp(name, known[i][0]))
			return known[i][1];
	return NULL;
}

static int unknown_option(const char *name, enum command_id command)
{
	const char *typed = name + strspn(name, "-"), *word = commands[command].name;
	const char *names[MAX_OPTIONS] = {};

	if (1U << command & IN_VIEWS && counterpart(name))
		return fail("unknown option %s; %s", name, counterpart(name));
	for (const struct option_spec *spec = option_table; spec->name; spec++)
		if (spec->commands & 1U << command)
			names[spec - option_table] = spec->name;

	const char *nearest = strlen(typed) > 1 ? words_nearest(WORDS(names), typed) : NULL;

	if (nearest)
		return fail("unknown option %s; did you mean --%s?", name, nearest);
	return fail("unknown option %s; `bpfc2c %s%s--help` lists the options", name, word,
		    *word ? " " : "");
}

/* Whether the shell split a list, as in `-s pid, tid` or `-p $(pidof nginx)`. */
static bool list_goes_on(const struct option_spec *spec, const char *last, const char *word)
{
	if (!(spec->flags & OPTION_LIST) || !word || is_option(word))
		return false;
	return ends_with(last, ",") || *word == ',' ||
	       (spec->parse == parse_pids && *word && !word[strspn(word, "0123456789,")]);
}

/* `attached` is what followed "=" or the letter, or NULL. Gives NULL if there is no value. */
static const char *take_value(struct parser *parser, const struct option_spec *spec,
			      const char *attached)
{
	const char *last = attached, *word = *parser->next;

	if (!attached) {
		if (!word || (is_option(word) && !isdigit((unsigned char)word[1])) ||
		    (spec->is_value && !spec->is_value(word)))
			return NULL;
		last = *parser->next++;
	}
	if (!list_goes_on(spec, last, *parser->next))
		return last;

	struct sentence joined = {};

	sentence_add(&joined, "%s", last);
	while (list_goes_on(spec, last, *parser->next)) {
		last = *parser->next++;
		sentence_add(&joined, " %s", last);
	}
	return options_keep(parser->options, sentence_finish(&joined));
}

static int apply_option(struct parser *parser, const struct option_spec *spec, const char *name,
			const char *attached)
{
	struct options *options = parser->options;
	struct argument argument = {
		.spec = spec,
		.name = name,
		.field = (char *)options + spec->offset,
		.options = options,
		.now_ns = parser->now_ns,
	};

	if (!(spec->commands & 1U << options->command))
		return misplaced_option(spec, name, options->command);
	if (spec->flags & OPTION_ONCE && options->given[spec - option_table])
		return fail("%s can be given only once", name);
	if (!spec->value && attached)
		return fail("%s takes no value, but was given '%s'", name, attached);
	if (spec->value) {
		argument.text = take_value(parser, spec, attached);
		/* An empty `-p "$PID"` must never come to mean the whole host. */
		if (argument.text ? !argument.text[strspn(argument.text, ", \t\r\n\v\f")]
				  : !spec->is_value)
			return fail("%s needs a value: %s %s", name, name, spec->value);
	}
	options->given[spec - option_table] = true;
	return spec->parse ? spec->parse(&argument) : 0;
}

static int parse_long_option(struct parser *parser, const char *word)
{
	const char *equals = strchr(word, '=');
	autofree char *name = xstrndup(word, strcspn(word, "="));
	const struct option_spec *spec = option_by_name(name + 2);

	if (!spec)
		return unknown_option(name, parser->options->command);
	return apply_option(parser, spec, name, equals ? equals + 1 : NULL);
}

static int parse_letters(struct parser *parser, const char *word)
{
	enum command_id command = parser->options->command;
	autofree char *whole = xstrndup(word, strcspn(word, "="));

	if (option_by_name(whole + 1))
		return fail("%s needs two dashes: -%s", whole, whole);
	for (const char *at = word + 1; *at; at++) {
		const struct option_spec *spec = option_by_letter(*at, command);
		const char name[] = { '-', *at, '\0' };
		const char *rest = at[1] ? at + 1 + (at[1] == '=') : NULL;

		if (!spec)
			return unknown_option(at == word + 1 ? whole : name, command);

		/* In `-gu`, the u is another option. */
		if (spec->value && (!rest || !spec->is_value || spec->is_value(rest)))
			return apply_option(parser, spec, name, rest);
		if (apply_option(parser, spec, name, NULL) < 0)
			return -1;
	}
	return 0;
}

static int take_target_command(struct parser *parser, char *const *words)
{
	struct options *options = parser->options;
	autofree char *title = command_title(options->command);

	if (!(1U << options->command & IN_SAMPLERS))
		return fail("%s runs no command", title);
	if (!*words || !**words)
		return fail("a command must follow --");
	options->collect.target.command = words;
	while (*parser->next)
		parser->next++;
	return 0;
}

static int stray_word(const struct parser *parser, const char *word)
{
	const char *nearest = words_nearest(WORDS_OF(commands, name), word);
	enum command_id command = parser->options->command;

	if (ends_with(word, ".data") && option_by_name("input")->commands & 1U << command)
		return fail("to read %s, give it with -i", word);
	if (!(1U << command & IN_SAMPLERS))
		return fail("unexpected '%s'", word);
	if (parser->named_command)
		return fail("unexpected '%s'; to run it, put -- before it", word);
	if (!word[strspn(word, "0123456789")] && *word)
		return fail("unknown command '%s'; for a process, use -p %s", word, word);
	if (nearest && *nearest)
		return fail("unknown command '%s'; did you mean '%s'? To run a program, put -- "
			    "before it",
			    word, nearest);
	return fail("unknown command '%s'; to run a program, put -- before it. `bpfc2c --help` "
		    "lists the commands",
		    word);
}

/* A symbol may hold a slash too, as Go's net/http.Serve does. */
static bool is_program_path(const char *word)
{
	return strchr(word, '/') && (strchr("./", *word) || access(word, X_OK) == 0);
}

static int parse_operand(struct parser *parser, char *word)
{
	struct options *options = parser->options;
	enum operands operands = commands[options->command].operands;

	/* Word processors and web pages turn two hyphens into an en or an em dash. */
	if (!strncmp(word, "\u2013", 3) || !strncmp(word, "\u2014", 3))
		return fail("'%s' starts with a typographic dash; type two hyphens: --%s", word,
			    word + 3);
	if (operands == OPERANDS_FILES) {
		vec_push(&options->inputs, word);
		return 0;
	}
	if (operands == OPERANDS_SYMBOL && !options->report.symbol && !ends_with(word, ".data") &&
	    !is_program_path(word))
		return apply_option(parser, option_by_name("symbol"), "--symbol", word);
	/* As with perf, the -- may be left out, where the word can be nothing but a program. */
	if (1U << options->command & IN_SAMPLERS && !ends_with(word, ".data") &&
	    (options->command == COMMAND_RECORD || strchr(word, '/')))
		return take_target_command(parser, parser->next - 1);
	return stray_word(parser, word);
}

static int parse_rest(struct parser *parser)
{
	if (commands[parser->options->command].operands != OPERANDS_FILES)
		return take_target_command(parser, parser->next);
	while (*parser->next)
		vec_push(&parser->options->inputs, *parser->next++);
	return 0;
}

/* Whether the word after this one must be a value, or more of a list. */
static bool awaits_value(const char *word)
{
	const struct option_spec *spec = NULL;

	if (ends_with(word, ","))
		return true;
	if (!is_option(word))
		return false;
	if (word[1] == '-') {
		spec = option_by_name(word + 2);
	} else {
		do
			spec = option_by_letter(*++word, COMMAND_CACHELINES);
		while (spec && !spec->value && word[1]);
		spec = word[1] ? NULL : spec;
	}
	return spec && spec->value && !spec->is_value;
}

/* The word that names the command, which options may precede; NULL if there is none. */
static char *const *command_word(char *const *argv)
{
	for (bool is_value = false; *argv && strcmp(*argv, "--") != 0;
	     is_value = awaits_value(*argv++)) {
		if (is_value || is_option(*argv))
			continue;
		if (find_command(*argv) >= 0)
			return argv;
		if (strchr(*argv, '/'))
			break;
	}
	return NULL;
}

int options_parse(struct options *options, char *const *argv, uint64_t now_ns)
{
	*options = (struct options){ .format = format_find("text") };
	options->help = *argv && !strcmp(*argv, "help");
	options->version = *argv && !strcmp(*argv, "version");
	argv += options->help || options->version;
	argv += *argv && !strcmp(*argv, "c2c"); /* as in `perf c2c report` */

	char *const *named = command_word(argv);
	struct parser parser = { options, argv, now_ns, .named_command = named };

	options->command = named ? find_command(*named) : COMMAND_CACHELINES;
	while (*parser.next) {
		char *word = *parser.next++;
		int status;

		if (parser.next - 1 == named)
			continue;
		if (!strcmp(word, "--"))
			status = parse_rest(&parser);
		else if (!is_option(word))
			status = parse_operand(&parser, word);
		else if (word[1] == '-')
			status = parse_long_option(&parser, word);
		else
			status = parse_letters(&parser, word);
		if (status < 0)
			return -1;
	}
	return options->help || options->version ? 0 : options_resolve(options);
}

void options_deinit(struct options *options)
{
	vec_for_each(text, &options->owned)
		free(*text);
	vec_free(&options->owned);
	vec_free(&options->inputs);
	vec_free(&options->ignore);
	vec_free(&options->agent.allowed_users);
	vec_free(&options->pids);
}
