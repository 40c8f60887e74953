/*
 * The recent periods of a live run, added up. One period has too few samples to judge by, and the
 * whole run would hide that something has stopped.
 */
#pragma once

#include "base/clock.h"
#include "profile/profile.h"

/* Once the run is long enough, `shown` covers between this and twice as much. */
#define WINDOW_NS (15 * NS_PER_S)

struct window {
	struct profile shown;
	struct profile
		successor; /* the latest periods, which `shown` has too unless it is behind */
	bool behind;
};

void window_init(struct window *window);
void window_deinit(struct window *window);

/* Makes the successor what is shown. */
void window_catch_up(struct window *window);

/* With `frozen`, `shown` does not change; it catches up at the first call without. */
int window_add(struct window *window, const struct profile *period, bool frozen);
