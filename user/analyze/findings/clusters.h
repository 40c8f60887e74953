/* Which lines have one cause: they share an array, a type and field, or else an instruction. */
#pragma once

#include "analyze/findings/gather.h"

/*
 * For each of the gathered lines, the first line of its cluster; 0 for a line with no sign of
 * sharing. The caller frees it.
 */
uint32_t *cluster_lines(const struct gathered *gathered);
