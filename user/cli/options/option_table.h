/* The table of options: parsing, --help, the manual page and the shell completion all read it. */
#pragma once

#include "cli/options/commands.h"
#include "cli/options/values.h"

/* Ends with a NULL name. Where two options could have one letter, the first has it. */
extern const struct option_spec option_table[];

/* The option that a letter means in a command; else one that it means elsewhere; else NULL. */
const struct option_spec *option_by_letter(char letter, enum command_id command);

/* By long name or alias, without the dashes; NULL if there is none. */
const struct option_spec *option_by_name(const char *name);

/* The option's choices that any of these commands takes. */
struct words option_choices(const struct option_spec *spec, unsigned int in_commands);

/* Whether the option with this long name was typed. */
bool option_given(const struct options *options, const char *name);
