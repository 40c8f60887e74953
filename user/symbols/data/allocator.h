/* Telling an allocator's code from that of the program that uses its blocks. */
#pragma once

#include "profile/profile.h"

enum code_role {
	CODE_OF_PROGRAM,
	CODE_OF_ALLOCATOR,
	CODE_OF_EITHER, /* the kernel, and the C library's inner locks, which act for both */
};

/* By the id of each code of an access. The codes must have been named. The caller frees it. */
enum code_role *code_roles(const struct profile *profile);
