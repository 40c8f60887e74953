/* Sampling opens ever more files. It must not take the descriptors that its report will need. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "profile/profile.h"

#define RESERVED_DESCRIPTORS 16

/* All zeros holds none. */
struct reserve {
	int fds[RESERVED_DESCRIPTORS];
	size_t count;
};

/* Raises our limit as far as it goes. */
void descriptors_allow_all(void);

bool descriptors_available(size_t wanted);

/* Warns, once and in each period's profile, if too few are left to look into a new process. */
void descriptors_check(struct profile *profile);

/* Takes as many as it lacks and can get. */
void reserve_fill(struct reserve *reserve);
void reserve_release(struct reserve *reserve);
