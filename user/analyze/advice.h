/* What a finding means and what to change, as sentences that the caller frees. */
#pragma once

#include "analyze/findings.h"

/* "two threads write different fields of one line" */
char *describe_line(const struct profile *profile, const struct line_finding *finding);

/* "give `errors` its own line, with alignas(64) in struct counters (sharing.c:27)." */
char *advise_line(const struct profile *profile, const struct line_finding *finding);
char *advise_site(const struct profile *profile, const struct site_finding *finding);
