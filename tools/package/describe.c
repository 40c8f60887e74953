/*
 * Fills in a template from the tables of commands and options, so that the manual page and the
 * shell completion cannot differ from the parser. It replaces each line that is a marker below.
 *
 *   describe < TEMPLATE
 */
#include <string.h>

#include "cli/options/help.h"

static void print_roff(const char *prefix, const char *text)
{
	fputs(prefix, stdout);
	for (; *text; text++) {
		if (*text == '-')
			fputs("\\-", stdout);
		else if (*text == '\'')
			fputs("\\(aq", stdout);
		else
			putchar(*text);
	}
	putchar('\n');
}

static void print_manual_commands(void)
{
	for (const struct command *command = commands; command < commands + COMMAND_COUNT;
	     command++) {
		autofree char *usage = xasprintf("\\fBbpfc2c%s%s\\fR %s", *command->name ? " " : "",
						 command->name, command->usage);
		autofree char *summary = xasprintf("%s.", command->summary);

		print_roff(".TP\n", usage);
		print_roff("", summary);
	}
}

static void print_manual_scope(const char *label, unsigned int in_commands)
{
	const char *separator = "";

	print_roff(".br\n", label);
	for (int id = 0; id < COMMAND_COUNT; id++) {
		if (!(in_commands & 1U << id))
			continue;
		printf("%s%s", separator, *commands[id].name ? commands[id].name : "bpfc2c");
		separator = ", ";
	}
	puts(".");
}

static void print_manual_options(void)
{
	for (const struct option_spec *spec = option_table; spec->name; spec++) {
		autofree char *synopsis = option_synopsis(spec, IN_ALL);
		autofree char *description = option_description(spec, IN_ALL);
		autofree char *title = xasprintf("\\fB%s%s%s\\fR", synopsis,
						 spec->alias ? ", --" : "", spec->alias ?: "");

		if (spec->heading)
			printf(".SS %s\n", spec->heading);
		print_roff(".TP\n", title);
		print_roff("", description);
		if (spec->commands != IN_ALL)
			print_manual_scope("For:", spec->commands);
		if (spec->letter_commands)
			print_manual_scope("The letter means this only for:",
					   spec->letter_commands);
	}
}

/* What bash should offer as the option's value: "file", "words a b c" and so on. */
static void print_value_kind(const struct option_spec *spec, enum command_id command)
{
	struct words choices = option_choices(spec, 1U << command);

	if (!spec->value) {
		fputs("none", stdout);
	} else if (choices.count) {
		fputs("words", stdout);
		for (size_t i = 0; i < choices.count; i++)
			if (words_at(choices, i))
				printf(" %s", words_at(choices, i));
	} else {
		fputs(spec->is_value ? "none" : spec->value, stdout);
	}
}

static void print_completion_options(void)
{
	for (int id = 0; id < COMMAND_COUNT; id++) {
		printf("\t'%s')\n\t\toptions=(\n", commands[id].name);
		for (const struct option_spec *spec = option_table; spec->name; spec++) {
			if (!(spec->commands & 1U << id))
				continue;
			if (spec->letter && option_by_letter(spec->letter, id) == spec) {
				printf("\t\t\t[-%c]='", spec->letter);
				print_value_kind(spec, id);
				puts("'");
			}
			printf("\t\t\t[--%s]='", spec->name);
			print_value_kind(spec, id);
			puts("'");
		}
		puts("\t\t)\n\t\t;;");
	}
}

static void print_completion_commands(void)
{
	for (int id = COMMAND_CACHELINES + 1; id < COMMAND_COUNT; id++)
		printf("\t\t%s\n", commands[id].name);
}

static const struct {
	const char *marker;
	void (*print)(void);
} parts[] = {
	{ ".\\\" COMMANDS\n", print_manual_commands },
	{ ".\\\" OPTIONS\n", print_manual_options },
	{ "# COMMANDS\n", print_completion_commands },
	{ "# OPTIONS\n", print_completion_options },
};

int main(void)
{
	autofree char *line = NULL;
	size_t size = 0;

	while (getline(&line, &size, stdin) > 0) {
		size_t i = 0;

		while (i < ARRAY_SIZE(parts) &&
		       strcmp(line + strspn(line, "\t"), parts[i].marker) != 0)
			i++;
		if (i < ARRAY_SIZE(parts))
			parts[i].print();
		else
			fputs(line, stdout);
	}
	return fflush(stdout) != 0 || ferror(stdout);
}
