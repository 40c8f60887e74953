/* The loader's side of BPF's map of unwind rules: filled on a miss, oldest out first. */
#pragma once

#include "stacks.h"
#include "symbols/machine/machine.h"

struct unwind_cache;

struct unwind_cache *unwind_cache_create(int map_fd, size_t capacity, struct machine *machine);
void unwind_cache_destroy(struct unwind_cache *cache);

/* Installs the rules for the code around the address, if its mapping is known by now. */
void unwind_cache_fill(struct unwind_cache *cache, const struct unwind_miss *miss);

/* Removes the rules of code that is no longer mapped: other code may come to its address. */
void unwind_cache_expire(struct unwind_cache *cache, uint64_t now);
