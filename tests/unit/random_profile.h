/* Profiles for property tests. All of this follows the schema, so it covers new columns too. */
#pragma once

#include "profile/profile.h"
#include "profile/schema.h"

/* A valid profile with up to `rows` rows a section. Keys are few, so two such profiles overlap. */
void random_profile(struct profile *profile, uint64_t *seed, uint32_t rows);

/* A hash of a row's key that is the same in any profile, whatever the ids. */
uint64_t key_print(const struct profile *profile, int section, uint32_t id);

/* A hash of all that a profile says, whatever the ids and the order of its rows. */
uint64_t profile_print(const struct profile *profile);

/* Fails the test, with the flaw, unless the profile is valid. */
void assert_valid(const struct profile *profile);
