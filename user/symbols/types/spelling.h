/* Routes as the program's author would write them. The caller frees each string. */
#pragma once

#include "symbols/types/route.h"

/* Whether the route says more than that some `long` or some mutex was used. */
bool route_is_telling(const struct route *route);

/* Whether a hop adds to the name, as a base class or the inside of a wrapper does not. */
bool hop_is_spelled(const struct route *route, int hop);

/* The name of a member that is spelled, which lives as long as its type. */
const char *spell_member(const struct route *route, int hop);

/* The first `count` hops: "shards[3].stats.hits", "(struct session).hits", "counts[]". */
char *spell_route(const struct route *route, int count);

/* What that name starts with: "shards", "(struct session)", "counts[]". */
char *spell_root(const struct route *route);

/* The type whose name spell_root() gives, or that of the variable. */
const struct type *spelled_root_type(const struct route *route);
