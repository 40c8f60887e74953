/* The table of options: parsing, --help, the manual page and the shell completion all read it. */
#pragma once

#include "base/suggest.h"
#include "cli/commands.h"

/* One option as it was typed. */
struct argument {
	const struct option_spec *spec;
	const char *name; /* "-p" or "--pid" */
	const char *text; /* NULL if it has no value */
	void *field;	  /* in `options`, at the spec's offset */
	struct options *options;
	uint64_t now_ns;
};

/* Stores the value, or reports what is wrong with it. */
typedef int value_parser(const struct argument *argument);

enum option_flag {
	OPTION_SAMPLING = 1 << 0, /* means nothing for a file */
	OPTION_READING = 1 << 1,  /* means nothing for a live run */
	OPTION_LIST = 1 << 2,	  /* a value that ends in a comma goes on in the next word */
	OPTION_ONCE = 1 << 3,	  /* a second would look like an addition, and replace the first */
};

struct option_spec {
	const char *heading; /* on the first option of a group */
	const char *name, *alias;
	char letter;
	unsigned int
		letter_commands; /* where the letter means this option; 0: wherever it applies */
	const char *value;	 /* its placeholder; NULL if it takes none */
	/* Makes the value optional: says whether the next word is one. */
	bool (*is_value)(const char *word);
	const char *help;
	unsigned int commands;
	unsigned int flags;
	value_parser *parse;
	size_t offset;
	uint64_t least, most; /* for numbers, times and sizes */
	struct words choices;
};

/* Ends with a NULL name. Where two options could have one letter, the first has it. */
extern const struct option_spec option_table[];

/* The option that a letter means in a command; else one that it means elsewhere; else NULL. */
const struct option_spec *option_by_letter(char letter, enum command_id command);

/* By long name or alias, without the dashes; NULL if there is none. */
const struct option_spec *option_by_name(const char *name);

/* The option's choices that any of these commands takes. */
struct words option_choices(const struct option_spec *spec, unsigned int in_commands);
