/* The terminal, through ncurses. A process has at most one open. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* What terminal_key() gives, besides characters. */
enum terminal_key {
	PRESS_NONE = 0,
	PRESS_TAB = '\t',
	PRESS_ENTER = '\n',
	PRESS_ESCAPE = 27,
	PRESS_ERASE = 127,
	PRESS_UP = 256,
	PRESS_DOWN,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_BACK_TAB,
	PRESS_HELP,
	PRESS_OTHER,
};

/* Fails, saying what to run instead, unless there is a terminal that can be drawn on. */
int terminal_check(void);

/*
 * Takes the screen over. From here on it is given back on exit() and on every fatal signal that can
 * be caught, as well as by terminal_close(). Returns the descriptor of the keyboard, or -1.
 */
int terminal_open(bool color);
void terminal_close(void);

/* Takes up the window's present size, and has all of it drawn anew. */
void terminal_resize(void);
void terminal_size(size_t *columns, size_t *lines);

/* The next byte or key that was typed, or PRESS_NONE. It never waits. */
int terminal_key(void);

void terminal_erase(void);

/*
 * Draws one line of printable text, which may hold the sequences of print_styled(), less its first
 * `shift` columns. A `highlighted` one is a bar across the screen.
 */
void terminal_line(size_t line, const char *text, size_t shift, bool highlighted);
void terminal_flush(void);
