/* From the words of a command line to its options. Parsing opens nothing and starts nothing. */
#pragma once

#include "cli/options/options.h"

/*
 * `argv` ends with NULL, and starts after the program's name. `now_ns`, since the Unix epoch,
 * anchors relative times. Reports wrong usage and returns -1. Call options_deinit() either way.
 */
int options_parse(struct options *options, char *const *argv, uint64_t now_ns);
void options_deinit(struct options *options);
