#include "cli/options/help.h"

#include <string.h>

#define HELP_COLUMN 32
#define HELP_WIDTH 100

char *option_synopsis(const struct option_spec *spec, unsigned int in_commands)
{
	bool lettered = spec->letter && (spec->letter_commands ?: spec->commands) & in_commands;
	const char letter[] = { '-', spec->letter, ',', ' ', '\0' };
	const char *before = spec->is_value ? " [" : " ";

	return xasprintf("%s--%s%s%s%s", lettered ? letter : "", spec->name,
			 spec->value ? before : "", spec->value ?: "", spec->is_value ? "]" : "");
}

char *option_description(const struct option_spec *spec, unsigned int in_commands)
{
	if (!spec->choices.count)
		return xstrdup(spec->help);

	autofree char *choices = words_join(option_choices(spec, in_commands));

	return xasprintf("%s: %s", spec->help, choices);
}

static void print_option(FILE *out, const struct option_spec *spec, enum command_id command)
{
	autofree char *synopsis = option_synopsis(spec, 1U << command);
	autofree char *description = option_description(spec, 1U << command);
	int column = fprintf(out, "%*s%s", synopsis[1] == '-' ? 6 : 2, "", synopsis);

	for (const char *rest = description; *rest; column = 0) {
		int length = strlen(rest);

		if (length > HELP_WIDTH - HELP_COLUMN)
			length = (const char *)memrchr(rest, ' ', HELP_WIDTH - HELP_COLUMN) - rest;
		fprintf(out, "%*s%.*s\n", MAX(HELP_COLUMN - column, 1), "", length, rest);
		rest += length + (rest[length] == ' ');
	}
}

static void print_commands(FILE *out)
{
	fputs("\nCommands, each with its own --help:\n", out);
	for (int id = COMMAND_CACHELINES + 1; id < COMMAND_COUNT; id++)
		fprintf(out, "  %-10s %s\n", commands[id].name, commands[id].summary);
	fputs("\nExamples:\n"
	      "  sudo bpfc2c -p 4101 --duration 10s      a running process\n"
	      "  sudo bpfc2c -- ./server --threads 8     a command, until it exits\n"
	      "  bpfc2c report -i perf.data              a recording of perf c2c\n",
	      out);
}

void help_print(FILE *out, enum command_id id)
{
	const struct command *command = &commands[id];
	const char *heading = NULL;

	fprintf(out, "Usage: bpfc2c %s%s%s\n\n%s.\n", command->name, *command->name ? " " : "",
		command->usage, command->summary);
	if (id == COMMAND_CACHELINES)
		print_commands(out);
	for (const struct option_spec *spec = option_table; spec->name; spec++) {
		heading = spec->heading ?: heading;
		if (!(spec->commands & 1U << id))
			continue;
		if (heading)
			fprintf(out, "\n%s:\n", take(heading));
		print_option(out, spec, id);
	}
}
