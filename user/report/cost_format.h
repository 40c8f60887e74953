/* A cost as words and as JSON, the same in every view. The caller frees each text. */
#pragma once

#include <jansson.h>

#include "analyze/findings/cost.h"

/* "12%", "3.4%", or "<0.1%": an estimate deserves two digits at most. */
char *spell_cost(double percent);

/* "8 to 17%", with the ends rounded outwards. The cost must have an estimate. */
char *spell_cost_range(const struct cost *cost);

/* "1.9 cores", "0.25 cores". */
char *spell_cores(double cores);

/*
 * "about 12% (8 to 17%), 1.9 cores", or "unknown". `cores` is how many the target kept busy; with
 * 0 they are left out. The sentence around it must say that it is an estimate.
 */
char *describe_cost(const struct cost *cost, double cores);

/* What an estimate rests on, in whole sentences; "" if nothing was measured. */
char *describe_cost_basis(const struct cost_basis *basis);

/* {"estimate", "low", "high"}, or null. */
json_t *cost_json(const struct cost *cost);

/* Adds "cost", "cost_reason", and describe_cost() as "cost_text". */
void cost_json_add(json_t *object, const struct cost *cost, double cores);

/* Its members and a "summary", each null if not measured. */
json_t *cost_basis_json(const struct cost_basis *basis);
