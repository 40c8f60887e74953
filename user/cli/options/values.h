/* One parser for each kind of option value. */
#pragma once

#include "cli/options/option_table.h"

value_parser parse_flag, parse_clear;				 /* bool */
value_parser parse_repeat, parse_number;			 /* unsigned int */
value_parser parse_choice, parse_color, parse_no_color;		 /* unsigned int: an index */
value_parser parse_time, parse_size, parse_moment;		 /* uint64_t */
value_parser parse_percent;					 /* double */
value_parser parse_string, parse_keys, parse_events, parse_cpus; /* const char * */
value_parser parse_append, parse_names;				 /* string_list */
value_parser parse_format, parse_pids, parse_call_graph, parse_branch_filter, parse_verdicts;

bool is_call_graph(const char *word);
bool is_color(const char *word);

struct named_mask {
	const char *name;
	uint64_t mask;
};

/* Takes over `text`, which then lives as long as the options. */
char *options_keep(struct options *options, char *text);
