#include "cli/window.h"

#include "cli/inputs.h"

void window_init(struct window *window)
{
	*window = (struct window){};
	profile_init(&window->shown);
	profile_init(&window->successor);
}

void window_deinit(struct window *window)
{
	profile_deinit(&window->shown);
	profile_deinit(&window->successor);
}

void window_catch_up(struct window *window)
{
	profile_deinit(&window->shown);
	window->shown = window->successor;
	profile_init(&window->successor);
	window->behind = false;
}

int window_add(struct window *window, const struct profile *period, bool frozen)
{
	bool full = window->successor.info.duration_ns >= WINDOW_NS;

	if (!frozen && (full || window->behind)) {
		window_catch_up(window);
	} else if (full) {
		profile_deinit(&window->successor);
		profile_init(&window->successor);
	}
	window->behind = frozen;
	if (!frozen && merge_bounded(&window->shown, period, MATCH_IDENTITY) < 0)
		return -1;
	return merge_bounded(&window->successor, period, MATCH_IDENTITY);
}
