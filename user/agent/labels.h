/* The labels of a series of contended samples. docs/agent.md says what each holds. */
#pragma once

#include "analyze/findings/findings.h"

/* Of one label's value, before it is escaped. */
#define MAX_LABEL_BYTES 200

/*
 * `verdict="…",data="…",…` for an access, with nothing in it that a restart would change. The
 * caller frees it.
 */
char *labels_of(const struct profile *profile, const struct access *access, enum verdict verdict);

/* The labels of the series that takes what no other has room for. */
#define OVERFLOW_LABELS                                                                   \
	"verdict=\"overflow\",data=\"[other]\",function=\"[other]\",program=\"[other]\"," \
	"cgroup=\"[other]\""

/* Printable text as a label's value: cut, escaped, and without quotes. The caller frees it. */
char *label_escape(const char *text);
