/* Stores that were probed for a thread which does not run them. */
#pragma once

#include "analyze/findings/finding.h"

/* Removes their accesses from the finding. True if there were any. */
bool drop_skipped_stores(struct finding *finding);
