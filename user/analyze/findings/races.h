/* Costs that were measured: bpf/race.bpf.c times one thread while its rival stands still. */
#pragma once

#include "analyze/findings/stalls.h"

/*
 * The loss of a line's two threads to all that they share. False if the line is not two threads'
 * counters, or too few races were run.
 */
bool raced_loss(const struct cost_scale *scale, const struct finding *line, struct loss *loss);
