/* The cacheline view's JSON as a tree, for formats that build on it. */
#pragma once

#include <jansson.h>

#include "report/cachelines/listing.h"

json_t *cachelines_tree(const struct listing *listing);
