/* Estimates what each finding costs, and what all of them do. */
#pragma once

#include "analyze/findings/findings.h"
#include "analyze/findings/gather.h"

void price_findings(struct findings *findings, const struct gathered *gathered);
