/* How an option is described, and one parser for each kind of value. */
#pragma once

#include "base/suggest.h"
#include "cli/options/options.h"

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

value_parser parse_flag, parse_clear;				 /* bool */
value_parser parse_repeat, parse_number;			 /* unsigned int */
value_parser parse_choice, parse_color, parse_no_color;		 /* unsigned int: an index */
value_parser parse_time, parse_size, parse_timestamp;		 /* uint64_t */
value_parser parse_percent;					 /* double */
value_parser parse_string, parse_keys, parse_events, parse_cpus; /* const char * */
value_parser parse_append, parse_names;				 /* string_list */
value_parser parse_cost_limit;					 /* struct cost_limit */
value_parser parse_format, parse_pids, parse_call_graph, parse_branch_filter, parse_verdicts;

bool is_call_graph(const char *word);
bool is_color(const char *word);

struct named_mask {
	const char *name;
	uint64_t mask;
};

/* Takes over `text`, which then lives as long as the options. */
char *options_keep(struct options *options, char *text);
