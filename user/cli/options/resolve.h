/* What options imply, and which of them cannot go together. */
#pragma once

#include "cli/options/options.h"

/* The last step of parsing: fills in what the options imply, and checks them against each other. */
int options_resolve(struct options *options);
