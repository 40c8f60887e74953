#pragma once

#include "cli/options/options.h"

/* A profile must hold one of these to show the view: a mask of enum profile_content. */
unsigned int view_contents(enum view view);

/* The command to try first on a file that holds these contents. */
const char *contents_command(unsigned int held);

/*
 * Fails unless a file that holds `held`, a mask of enum profile_content, can show what the options
 * ask for. The message says what it does hold, and how to record what is missing.
 */
int contents_check(const struct options *options, const char *name, unsigned int held,
		   bool is_perfdata);
