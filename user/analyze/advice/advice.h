/* What a finding means and what to change. docs/fixing.md explains the model. */
#pragma once

#include "analyze/advice/fix.h"
#include "analyze/findings/findings.h"

/* Gives at least one fix. They point into the profile. */
void advice_init(struct advice *advice, const struct findings *findings,
		 const struct finding *finding);

/* "two threads write different fields of one line". The caller frees it. */
char *describe_finding(const struct profile *profile, const struct finding *finding);

/* The texts of its fixes as one paragraph, which starts in lower case. The caller frees it. */
char *advise_finding(const struct findings *findings, const struct finding *finding);
