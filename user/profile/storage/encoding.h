/* A profile as uncompressed bytes: the sections of docs/internals/profile-format.md. */
#pragma once

#include "profile/profile.h"

#define MAX_ENCODED_BYTES (512UL << 20)
#define MAX_ENCODED_ROWS (1UL << 24) /* in all sections together, strings included */
#define MAX_STRING_BYTES (1UL << 20)

#define STRINGS_SECTION "strings"

/* How the values of a column are written. */
enum column_coding {
	CODING_PLAIN,
	CODING_DELTA, /* each as the zigzag form of its difference from the one before */
};

typedef VEC(uint8_t) byte_vec;

/* Appends the sections to `out`. False if the profile is past a limit, and would not load. */
bool profile_encode(const struct profile *profile, byte_vec *out);

/*
 * Fills an empty profile, which then passes profile_flaw(). Otherwise gives what is wrong with the
 * bytes, for the caller to free, and the profile is good only for profile_deinit().
 */
char *profile_decode(struct profile *profile, const void *bytes, size_t size);
