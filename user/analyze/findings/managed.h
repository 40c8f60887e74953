/*
 * Findings on a runtime's objects. One cause shows on many lines there: a collector moves the
 * object, and a lock is spread over the object's header and the several lines of its monitor.
 */
#pragma once

#include "analyze/findings/finding.h"

/* Whether a runtime named the data that most of its samples are on. */
bool is_managed(const struct profile *profile, const struct finding *finding);

/*
 * How a runtime's own data is shared follows from what it is; for other data this is unknown. Its
 * structures are units, which nobody can pad or take apart. Each element of its tables stands for
 * other data, and the threads that write one have nothing to tell each other.
 */
enum verdict runtime_verdict(const struct profile *profile, const struct access *access);

/* Lets one finding of each cause stand for the others. They are sorted, and no longer move. */
void fold_managed(const struct profile *profile, finding_list *findings);
