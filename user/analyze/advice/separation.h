/* The smallest changes of layout that part the uses which harm each other. */
#pragma once

#include "analyze/advice/dialect.h"
#include "analyze/findings/findings.h"

/*
 * Adds them without their words, the strongest first; none if only a library could make one.
 * `findings`, which may be NULL, tell who uses the other lines of a struct.
 */
void plan_separation(struct advice *advice, const struct usage *usage,
		     const struct findings *findings);
