/* What `bpfc2c top` shows, and what its keys do. Only browser_draw() touches the terminal. */
#pragma once

#include "tui/page.h"

#define LIST_COUNT 4
#define MAX_DEPTH 32

enum run_state {
	RUN_FILE,
	RUN_LIVE,
	RUN_PAUSED,
	RUN_ENDED,
};

/* What a key asks of the program. */
enum browser_request {
	REQUEST_NOTHING,
	REQUEST_QUIT,
	REQUEST_PAUSE, /* or go on */
	REQUEST_RESET,
};

/* Start from all zeros, and never move it. */
struct browser {
	enum run_state state;
	message_list messages;
	size_t messages_read;

	bool has_scene, has_chosen_list;
	struct scene scene;
	struct page lists[LIST_COUNT];
	size_t list;
	struct page opened[MAX_DEPTH]; /* on top of the list */
	size_t depth;

	size_t width, page_height;
	bool typing;	    /* keys go to the page's pattern */
	const char *notice; /* shown until the next key */
};

void browser_deinit(struct browser *browser);

/* Shows a profile, which must not change until browser_forget(). Reports its own failure. */
int browser_show(struct browser *browser, const struct profile *profile,
		 const struct report_options *options, struct machine *machine);

/* Lets go of the profile, but keeps the user's place. */
void browser_forget(struct browser *browser);

/* Builds every list now, so that no key has to wait for one. */
void browser_prepare(struct browser *browser);

/* Keeps a printable warning for the user to read. */
void browser_add_message(struct browser *browser, const char *message);

void browser_set_width(struct browser *browser, size_t width);

/* Whether the profile has what a list shows. */
bool browser_has_list(const struct browser *browser, size_t list);

/* The page on top, built. Only with a scene. */
struct page *browser_page(struct browser *browser);

/* `key` is as terminal_key() gives it. */
enum browser_request browser_key(struct browser *browser, int key);

void browser_draw(struct browser *browser);
