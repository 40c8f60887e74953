/* How a program got into the kernel's code that a finding is in. */
#pragma once

#include "analyze/findings/finding.h"

/* "the system call `write` and page faults"; NULL if unknown. The caller frees it. */
char *kernel_entries(const struct profile *profile, const struct finding *finding);
