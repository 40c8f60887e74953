#pragma once

#include "profile/profile.h"

/* Reads the saved profile at `path` into an empty one, or fails the test. */
void load_saved(struct profile *profile, const char *path);
