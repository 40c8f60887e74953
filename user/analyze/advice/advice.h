/* What a finding means and what to change, as sentences that the caller frees. */
#pragma once

#include "analyze/findings/findings.h"

/* "two threads write different fields of one line" */
char *describe_finding(const struct profile *profile, const struct finding *finding);

/* "give `errors` its own line, with alignas(64) in struct counters (sharing.c:27)." */
char *advise_finding(const struct profile *profile, const struct finding *finding);
