/* `bpfc2c top`: one loop that serves the sampling, the keys and the signals. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>

#include "base/diag.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/run.h"
#include "cli/source.h"
#include "cli/window.h"
#include "tui/browser.h"
#include "tui/terminal.h"

struct held_message {
	enum diag_level level;
	char *text;
};

struct top {
	const struct options *options;
	struct source *source;
	struct window window;
	struct profile period;
	struct browser browser;
	VEC(struct held_message) held; /* for standard error, once the screen is given back */
	int keyboard_fd, signal_fd;
	bool sampling, reset, quit;
};

static void hold_message(enum diag_level level, const char *message, void *context)
{
	struct top *top = context;
	autofree char *text = text_printable(message);
	size_t known = top->browser.messages.count;

	browser_add_message(&top->browser, text);
	if (top->browser.messages.count > known)
		vec_push(&top->held, (struct held_message){ level, take(text) });
}

static void release_messages(struct top *top)
{
	diag_redirect(NULL, NULL);
	vec_for_each(message, &top->held) {
		diag_print(message->level, "%s", message->text);
		free(message->text);
	}
	vec_free(&top->held);
}

/* The command would take our keys and write over our screen, so it inherits no terminal. */
static struct source *open_source_aside(const struct options *options)
{
	autoclose int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
	int saved[STDERR_FILENO + 1];

	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		bool aside = options->collect.target.command && isatty(fd);

		saved[fd] = aside ? fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
		if (saved[fd] >= 0)
			dup2(nowhere, fd);
	}

	struct source *source = source_open(options);

	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		if (saved[fd] >= 0)
			dup2(saved[fd], fd);
		close_indirect(&saved[fd]);
	}
	return source;
}

static int show(struct top *top, const struct profile *profile)
{
	return browser_show(&top->browser, profile, &top->options->report,
			    source_machine(top->source));
}

static int add_period(struct top *top)
{
	if (top->browser.state == RUN_PAUSED)
		return window_add(&top->window, &top->period, true);
	browser_forget(&top->browser);
	if (take_or(top->reset, false)) {
		window_deinit(&top->window);
		window_init(&top->window);
	}
	if (window_add(&top->window, &top->period, false) < 0)
		return -1;
	return show(top, &top->window.shown);
}

/* Samples until a period ends, or there is a key or a signal. */
static int serve_sampling(struct top *top)
{
	enum source_event event = source_next(top->source, &top->period);
	struct source_status status;

	source_status(top->source, &status);
	top->quit |= status.signal;
	if (event == SOURCE_PROFILE && !top->quit)
		return add_period(top);
	if (event == SOURCE_ENDED || event == SOURCE_FAILED) {
		top->sampling = false;
		return top->browser.has_scene ? 0 : -1;
	}
	return 0;
}

static void read_signals(struct top *top)
{
	struct signalfd_siginfo info;

	while (read(top->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGWINCH)
			terminal_resize();
		else
			top->quit = true;
	}
}

static void read_keys(struct top *top)
{
	struct browser *browser = &top->browser;

	/* After a hang-up it can always be read, and gives nothing. */
	top->quit |= !isatty(top->keyboard_fd);
	for (int key; !top->quit && (key = terminal_key());) {
		enum browser_request request = browser_key(browser, key);

		if (key == ('L' & 0x1f))
			terminal_resize();
		top->quit = request == REQUEST_QUIT;
		if (request == REQUEST_PAUSE)
			browser->state = browser->state == RUN_LIVE ? RUN_PAUSED : RUN_LIVE;
		if (request == REQUEST_RESET) {
			top->reset = true;
			browser->notice = "The next refresh starts from zero.";
		}
	}
}

/* A run that ended behind a paused screen shows its last periods when the user goes on. */
static int finish_run(struct top *top)
{
	top->browser.state = RUN_ENDED;
	if (!top->window.behind)
		return 0;
	browser_forget(&top->browser);
	window_catch_up(&top->window);
	return show(top, &top->window.shown);
}

static int interact(struct top *top)
{
	struct pollfd inputs[] = { { top->keyboard_fd, .events = POLLIN },
				   { top->signal_fd, .events = POLLIN } };

	while (!top->quit) {
		if (!top->sampling && top->browser.state == RUN_LIVE && finish_run(top) < 0)
			return -1;
		browser_draw(&top->browser);
		if (!top->sampling) {
			browser_prepare(&top->browser);
			poll(inputs, ARRAY_SIZE(inputs), -1);
		} else if (serve_sampling(top) < 0) {
			return -1;
		}
		read_signals(top);
		read_keys(top);
	}
	return 0;
}

static int catch_signals(struct top *top)
{
	struct sigaction hangup;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGWINCH);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	top->signal_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
	if (top->signal_fd < 0)
		return fail("cannot wait for signals: %s", strerror(errno));
	return source_watch(top->source, top->signal_fd);
}

static int explore(struct top *top)
{
	const struct options *options = top->options;

	top->sampling = options->machine.live;
	top->browser.state = options->machine.live ? RUN_LIVE : RUN_FILE;
	if (!options->machine.live && (source_next(top->source, &top->period) != SOURCE_PROFILE ||
				       show(top, &top->period) < 0))
		return -1;
	if (catch_signals(top) < 0)
		return -1;
	top->keyboard_fd = terminal_open(wants_color(options, STDOUT_FILENO));
	if (top->keyboard_fd < 0)
		return -1;

	int result = source_watch(top->source, top->keyboard_fd) < 0 ? -1 : interact(top);

	terminal_close();
	return result;
}

int top_run(const struct options *options)
{
	struct top top = { .options = options, .signal_fd = -1 };

	if (terminal_check() < 0)
		return STATUS_FAILED;
	window_init(&top.window);
	profile_init(&top.period);
	diag_redirect(hold_message, &top);
	top.source = open_source_aside(options);

	int status = top.source && explore(&top) == 0 ? STATUS_OK : STATUS_FAILED;

	release_messages(&top);
	browser_deinit(&top.browser);
	window_deinit(&top.window);
	profile_deinit(&top.period);
	close_indirect(&top.signal_fd);
	return top.source ? source_close(top.source, status) : status;
}
