#pragma once

#include "cli/options/option_table.h"

/* Prints a command's --help. */
void help_print(FILE *out, enum command_id id);

/* "-p, --pid PID,...", with the letter only if one of the `in_commands` has it. The caller frees
 * it.
 */
char *option_synopsis(const struct option_spec *spec, unsigned int in_commands);

/* The option's help, with its choices. The caller frees it. */
char *option_description(const struct option_spec *spec, unsigned int in_commands);
