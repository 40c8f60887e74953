/* The lists of keys that -s, --fields and -c take. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/suggest.h"

#define MAX_KEYS 128

/* Indexes into the valid words, of which there are at most MAX_KEYS, in the order typed. */
struct keys {
	uint8_t index[MAX_KEYS];
	size_t count;
};

/*
 * Parses "a,b, c". NULL gives the `defaults`, and a leading '+' adds to them. Case, spaces and
 * repeats do not matter. Reports an unknown key, with the nearest and the valid ones.
 */
int keys_parse(struct keys *keys, const char *typed, const char *defaults, struct words valid,
	       const char *option);

bool keys_have(const struct keys *keys, size_t index);

/* Appends the key unless it is there. */
void keys_add(struct keys *keys, size_t index);
void keys_add_all(struct keys *keys, const struct keys *more);
