/* From an address to its source line, and the chain of functions that were inlined there. */
#pragma once

#include "profile/profile.h"
#include "symbols/elf/binary.h"

struct inlines;

/* It must not outlive the profile, or the binary's names, which keep each unit that it has read. */
struct inlines *inlines_create(struct binary *binary, struct profile *profile);
void inlines_destroy(struct inlines *inlines);

/* The innermost frame; 0 if nothing is known. `symbol` is the one that holds it, or NULL. */
uint32_t inlines_frame(struct inlines *inlines, uint64_t address, const char *symbol);

/* The profile's string for a symbol, demangled. `name` is the cache's key, so must stay put. */
string_id inlines_name(struct inlines *inlines, const char *name);
