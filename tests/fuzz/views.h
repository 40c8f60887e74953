/* For targets that end in a profile: whatever a reader lets through, the views must survive. */
#pragma once

#include "profile/profile.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Bits that depend on all of the input, to choose options with. Also silences messages. */
uint64_t begin_input(const uint8_t *data, size_t size);

/* Aborts unless the profile is valid. Then merges, prunes and renders it as `choices` say. */
void exercise_profile(struct profile *profile, uint64_t choices);
