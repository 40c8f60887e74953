/* From a function's name, as a user types it, to the function. */
#pragma once

#include "analyze/annotate/annotation_index.h"

/*
 * Takes the symbol, plain or mangled; else the name without its parameters, its scopes or the
 * suffix of a compiler's clone; else that of a function that was inlined. "NAME@LIBRARY" and
 * "NAME@0xADDRESS" choose among several. Reports a name that fits none or many, and gives 0.
 */
uint32_t annotation_lookup(const struct annotation_index *index, const char *typed);
