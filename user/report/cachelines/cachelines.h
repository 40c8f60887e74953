/* The cacheline view's JSON as a tree, for formats that build on it. */
#pragma once

#include <jansson.h>

#include "report/cachelines/listing.h"

/* The members that describe the run, and the listing's summary as "findings". */
json_t *summary_tree(const struct listing *listing);
