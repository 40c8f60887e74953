/* Whether hardware samples show contention. docs/hardware.md gives the rules. */
#pragma once

#include "analyze/findings/gather.h"

/* Sets `discounted` for each gathered line. */
void discount_transfers(struct gathered *gathered);

/* Its samples in the displayed counter, unless one thread could have raised them by itself. */
uint64_t row_transfers(const struct gathered *gathered, const struct access *access);
uint64_t finding_transfers(const struct gathered *gathered, const struct finding *finding);

/* Its samples of writes that did not find the line in the nearest cache. */
uint64_t row_missed_writes(const struct access *access);
uint64_t finding_missed_writes(const struct finding *finding);

/* Whether threads write it in turn, and wait for it. Most CPUs report no HITM for a store. */
bool writes_contend(const struct gathered *gathered, const struct finding *finding,
		    double least_handoffs);

/* Its samples that count towards listing its line, whatever their source. */
uint64_t signs_of(const struct gathered *gathered, const struct access *access);
