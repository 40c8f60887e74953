#include "tui/terminal.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <wchar.h>

#include "base/alloc.h"
#include "base/diag.h"

/* How long a lone Escape waits to be the start of another key. */
#define ESCAPE_MS 25

/* A signal handler can be given nothing, so this is global. */
static struct {
	SCREEN *screen;
	FILE *keyboard;
	pid_t owner; /* a forked child must leave the terminal alone */
	struct termios modes;
	char farewell[256]; /* undoes what ncurses set up */
	bool color;
} terminal;

int terminal_check(void)
{
	const char *kind = getenv("TERM") ?: "";

	if (!isatty(STDOUT_FILENO))
		return fail("`bpfc2c top` needs a terminal, and standard output is not one. For a "
			    "file or a pipe, use `bpfc2c` or `bpfc2c report`; over ssh, add -t");
	if (!*kind || !strcmp(kind, "dumb"))
		return fail("`bpfc2c top` cannot draw on this terminal, whose TERM is '%s'. Set "
			    "TERM, or use `bpfc2c` or `bpfc2c report`",
			    kind);
	return 0;
}

/* endwin() is not safe in a handler. */
static void restore_and_die(int number)
{
	if (getpid() == terminal.owner) {
		tcsetattr(STDOUT_FILENO, TCSANOW, &terminal.modes);
		(void)!write(STDOUT_FILENO, terminal.farewell, strlen(terminal.farewell));
	}
	raise(number);
}

static void compose_farewell(void)
{
	static const char *const capabilities[] = { "sgr0", "cnorm", "rmkx", "rmcup" };

	for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++) {
		const char *sequence = tigetstr(capabilities[i]) ?: "";
		size_t used = strlen(terminal.farewell);

		/* What follows '$' is a delay, which is not to be written. */
		snprintf(terminal.farewell + used, sizeof(terminal.farewell) - used, "%.*s",
			 (int)strcspn(sequence, "$"), sequence);
	}
}

static bool kills_by_default(int number)
{
	return number != SIGCHLD && number != SIGCONT && number != SIGURG && number != SIGWINCH &&
	       number != SIGTSTP && number != SIGTTIN && number != SIGTTOU;
}

static void guard_exits(void)
{
	struct sigaction guard = { .sa_handler = restore_and_die, .sa_flags = SA_RESETHAND }, old;

	compose_farewell();
	terminal.owner = getpid();
	atexit(terminal_close);
	for (int number = 1; number < NSIG; number++)
		if (kills_by_default(number) && !sigaction(number, NULL, &old) &&
		    old.sa_handler == SIG_DFL)
			sigaction(number, &guard, NULL);
}

int terminal_open(bool color)
{
	/* Standard input may be the profile. */
	terminal.keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
	if (!terminal.keyboard || tcgetattr(STDOUT_FILENO, &terminal.modes))
		return fail("`bpfc2c top` needs a keyboard, and /dev/tty gives none: %s",
			    strerror(errno));
	setlocale(LC_CTYPE, "");
	terminal.screen = newterm(NULL, stdout, terminal.keyboard);
	if (!terminal.screen)
		return fail("this host does not know the terminal '%s': try TERM=xterm",
			    getenv("TERM"));
	guard_exits();
	cbreak();
	noecho();
	nonl();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_MS);
	typeahead(-1);
	terminal.color = color && has_colors() && start_color() == OK && use_default_colors() == OK;
	for (short hue = COLOR_RED; terminal.color && hue <= COLOR_WHITE; hue++)
		init_pair(hue, hue, -1);
	return fileno(terminal.keyboard);
}

void terminal_close(void)
{
	if (terminal.owner != getpid())
		return;
	endwin();
	terminal.owner = 0;
	delscreen(take(terminal.screen));
	if (terminal.keyboard != stdin)
		fclose(terminal.keyboard);
}

void terminal_resize(void)
{
	struct winsize size;

	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	clearok(curscr, true);
}

void terminal_size(size_t *columns, size_t *lines)
{
	*columns = getmaxx(stdscr);
	*lines = getmaxy(stdscr);
}

int terminal_key(void)
{
	static const struct {
		int curses, ours;
	} keys[] = {
		{ ERR, PRESS_NONE },	      { '\0', PRESS_OTHER },
		{ '\r', PRESS_ENTER },	      { KEY_ENTER, PRESS_ENTER },
		{ '\b', PRESS_ERASE },	      { KEY_BACKSPACE, PRESS_ERASE },
		{ KEY_UP, PRESS_UP },	      { KEY_DOWN, PRESS_DOWN },
		{ KEY_LEFT, PRESS_LEFT },     { KEY_RIGHT, PRESS_RIGHT },
		{ KEY_PPAGE, PRESS_PAGE_UP }, { KEY_NPAGE, PRESS_PAGE_DOWN },
		{ KEY_HOME, PRESS_HOME },     { KEY_END, PRESS_END },
		{ KEY_BTAB, PRESS_BACK_TAB }, { KEY_F(1), PRESS_HELP },
	};
	int key = getch();

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (keys[i].curses == key)
			return keys[i].ours;
	return key < KEY_MIN ? key : PRESS_OTHER;
}

void terminal_erase(void)
{
	erase();
}

static attr_t attribute_of(long code, bool highlighted)
{
	if (code == 1)
		return A_BOLD;
	if (highlighted)
		return A_NORMAL;
	if (code > 30 && code <= 37 && terminal.color)
		return COLOR_PAIR(code - 30);
	/* Without colour, what is hot or chosen must still stand out. */
	if (code == 31 || code == 33)
		return A_BOLD;
	return code == 2 ? A_DIM : code == 7 ? A_REVERSE : A_NORMAL;
}

/* The text is valid UTF-8 whatever the locale, so mbtowc() would not do. */
static wchar_t next_character(const char **text)
{
	unsigned char first = *(*text)++;
	int more = (first >= 0xc0) + (first >= 0xe0) + (first >= 0xf0);
	wchar_t character = more ? first & 0x3f >> more : first;

	for (; more && **text; more--)
		character = character << 6 | (*(*text)++ & 0x3f);
	return character;
}

/* For a locale that lacks the character. */
static wchar_t stand_in(wchar_t character)
{
	static const wchar_t drawn[] = L"│─┌└┬┴┼→↑↓█▓░·";
	const wchar_t *found = wcschr(drawn, character);

	return found ? L"|-,`+++>^v#=-."[found - drawn] : L'?';
}

void terminal_line(size_t line, const char *text, size_t shift, bool highlighted)
{
	attr_t base = highlighted ? A_REVERSE : A_NORMAL;
	size_t column = 0, end = shift + getmaxx(stdscr);

	if (move((int)line, 0) == ERR)
		return;
	attrset(base);
	if (highlighted)
		hline(' ' | base, getmaxx(stdscr));
	while (*text && *text != '\n') {
		if (*text == '\033') {
			attrset(base | attribute_of(strtol(text + 2, NULL, 10), highlighted));
			text += strcspn(text, "m") + 1;
			continue;
		}

		wchar_t character = next_character(&text);

		if (wcwidth(character) < 0)
			character = stand_in(character);
		if (column + wcwidth(character) > end)
			break;
		if (column >= shift)
			mvaddnwstr((int)line, (int)(column - shift), &character, 1);
		column += wcwidth(character);
	}
}

void terminal_flush(void)
{
	refresh();
}
