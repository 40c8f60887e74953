/* One function for each command, which returns the exit status. */
#pragma once

#include "cli/options/options.h"

typedef int command_function(const struct options *options);

command_function show_run, record_run, diff_run, top_run, agent_run, self_test_run;
