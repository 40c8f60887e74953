/* What truly shared bytes are for, which decides how to share them less. */
#pragma once

#include "analyze/advice/dialect.h"

/* Adds a fix without words for each purpose that has a fair part of the contested samples. */
void plan_less_sharing(struct advice *advice, const struct usage *usage);
