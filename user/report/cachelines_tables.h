/* The tables of the cacheline report, as text. */
#pragma once

#include "report/listing.h"

/* Everything under a finding's heading is set in by this much. */
#define DETAIL_INDENT 4

/* The first `count` lines, one to a row. */
void print_line_table(FILE *out, const struct listing *listing, size_t count);

/* The accesses of one line, with their inline chains and callers. */
void print_access_table(FILE *out, const struct listing *listing, const struct tally *line);
