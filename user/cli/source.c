#include "cli/source.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/diag.h"
#include "cli/inputs.h"
#include "cli/progress.h"
#include "profile/merge.h"
#include "profile/timeline.h"
#include "symbols/missing.h"
#include "symbols/symbolize.h"

/* While this many wait for their names, the period that is being sampled grows longer. */
#define MAX_WAITING 16

struct source {
	const struct options *options;
	struct machine *machine;
	struct collector *collector; /* NULL for files */
	struct progress progress;
	sigset_t signals;
	int signal_fd, wake_fd;
	uint64_t start, end, period_end; /* by now_ns() */
	/* A ring of the periods that have been cut but not handed out. The last always has room. */
	struct profile waiting[MAX_WAITING + 1];
	uint64_t periods, handed_out;
	struct naming *naming; /* of the oldest of them; or NULL */
	uint64_t symbol_fallbacks;
	int signal;
	bool stopped; /* sampling is over */
	bool ended, target_ended, failed;
};

int source_watch(struct source *source, int fd)
{
	struct epoll_event event = { .events = EPOLLIN };

	if (source->wake_fd >= 0 && epoll_ctl(source->wake_fd, EPOLL_CTL_ADD, fd, &event) < 0)
		return fail("cannot wait for input: %s", strerror(errno));
	return 0;
}

static int catch_signals(struct source *source)
{
	struct sigaction hangup;

	sigaddset(&source->signals, SIGINT);
	sigaddset(&source->signals, SIGTERM);
	/* A blocked signal arrives even if it is ignored, which would defeat nohup. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&source->signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &source->signals, NULL);
	source->signal_fd = signalfd(-1, &source->signals, SFD_NONBLOCK | SFD_CLOEXEC);
	if (source->signal_fd >= 0)
		source->wake_fd = epoll_create1(EPOLL_CLOEXEC);
	if (source->wake_fd < 0)
		return fail(
			"cannot wait for signals: %s; `ulimit -n` raises the limit on open files",
			strerror(errno));
	return source_watch(source, source->signal_fd);
}

static bool was_signalled(struct source *source)
{
	struct signalfd_siginfo info;

	while (read(source->signal_fd, &info, sizeof(info)) == sizeof(info))
		source->signal = info.ssi_signo;
	return source->signal;
}

/* Periods end on a fixed grid, so that the time spent on each report does not add up. */
static void start_period(struct source *source, uint64_t now)
{
	uint64_t interval = source->options->interval_ns;

	source->period_end = source->end;
	if (interval)
		source->period_end =
			MIN(source->end, now + interval - (now - source->start) % interval);
}

static int start_sampling(struct source *source)
{
	const struct options *options = source->options;

	if (catch_signals(source) < 0)
		return -1;
	source->machine = machine_create(&options->machine);
	source->collector = collector_create(&options->collect, source->machine);
	if (!source->collector)
		return -1;
	source->start = now_ns();
	source->end = options->duration_ns ? source->start + options->duration_ns : UINT64_MAX;
	progress_init(&source->progress, options, source->start);
	start_period(source, source->start);
	return 0;
}

struct source *source_open(const struct options *options)
{
	struct source *source = xcalloc(1, sizeof(*source));

	*source = (struct source){ .options = options, .signal_fd = -1, .wake_fd = -1 };
	sigemptyset(&source->signals);
	if (!options->machine.live || start_sampling(source) == 0)
		return source;
	source_close(source, STATUS_FAILED);
	return NULL;
}

static struct profile *waiting_period(struct source *source, uint64_t period)
{
	return &source->waiting[period % ARRAY_SIZE(source->waiting)];
}

static void cut_period(struct source *source)
{
	struct profile *profile = waiting_period(source, source->periods);

	source->stopped |= source->periods + 1 == source->options->interval_count;
	if (source->stopped)
		collector_stop(source->collector);
	for (uint64_t period = source->handed_out; period < source->periods; period++)
		machine_keep_files(source->machine, waiting_period(source, period));
	profile_init(profile);
	if (collector_take(source->collector, profile) == 0) {
		source->periods++;
		return;
	}
	profile_deinit(profile);
	collector_stop(source->collector);
	source->stopped = source->failed = true;
}

/* Like collector_run(), but it also returns when the naming can go on. */
static enum collector_event run_collector(struct source *source, uint64_t deadline)
{
	int fd = source->naming ? naming_fd(source->naming) : -1;

	if (fd >= 0 && source_watch(source, fd) < 0)
		return COLLECTOR_FAILED;

	enum collector_event event = collector_run(source->collector, deadline, source->wake_fd);

	if (fd >= 0)
		epoll_ctl(source->wake_fd, EPOLL_CTL_DEL, fd, NULL);
	return event;
}

/* Samples until there is other work, and cuts the period if it is over. True if input waits. */
static bool sample(struct source *source, uint64_t deadline)
{
	enum collector_event event = run_collector(source, MIN(deadline, source->period_end));
	bool woken = poll(&(struct pollfd){ source->wake_fd, POLLIN, 0 }, 1, 0) > 0;
	uint64_t now = now_ns();

	/* After a failure, what was collected before it is still worth a report. */
	source->failed = event == COLLECTOR_FAILED;
	source->target_ended = event == COLLECTOR_TARGET_ENDED;
	source->stopped = was_signalled(source) || source->failed || source->target_ended ||
			  now >= source->end;
	if (source->stopped || now >= source->period_end) {
		start_period(source, now);
		if (source->stopped || source->periods - source->handed_out < MAX_WAITING)
			cut_period(source);
	}
	return woken && !source->stopped;
}

/* True once the oldest period that waits has its names. */
static bool advance_naming(struct source *source)
{
	const struct options *options = source->options;
	struct symbolize_options how = {
		.periodic = !source->stopped || source->periods - source->handed_out > 1,
		.worker_memory = options->agent.memory_limit,
	};

	if (source->handed_out == source->periods)
		return false;
	collector_release_reserve(source->collector);
	if (!source->naming)
		source->naming = naming_begin(source->machine,
					      waiting_period(source, source->handed_out), &how);
	return naming_advance(source->naming, source->stopped);
}

static enum source_event next_period(struct source *source, struct profile *profile)
{
	for (bool named = false; !named;) {
		/* Sampling has its turn first, so that a backlog of reports cannot starve it. */
		bool can_begin = !source->naming && source->handed_out < source->periods;
		bool woken =
			!source->stopped && sample(source, can_begin ? 0 : source->progress.due);

		if (source->stopped)
			progress_clear(&source->progress);
		else
			progress_update(&source->progress, source->collector, now_ns());
		named = advance_naming(source);
		if (!named && woken)
			return SOURCE_WOKEN;
		if (!named && source->stopped) {
			source->ended = true;
			return SOURCE_FAILED;
		}
	}
	source->symbol_fallbacks += naming_end(take(source->naming));
	profile_deinit(profile);
	*profile = *waiting_period(source, source->handed_out++);
	source->ended = source->stopped && source->handed_out == source->periods;
	progress_clear(&source->progress);
	warn_of_missing_names(source->machine, profile);
	return SOURCE_PROFILE;
}

static enum source_event read_inputs(struct source *source, struct profile *profile)
{
	const struct options *options = source->options;

	source->ended = true;
	profile_deinit(profile);
	profile_init(profile);
	source->failed = inputs_read(options, options->inputs.items, options->inputs.count, profile,
				     &source->machine) < 0;
	return source->failed ? SOURCE_FAILED : SOURCE_PROFILE;
}

/* The engine is known only now: `auto` chose it, or a file names it. */
static void warn_of_hardware_options(const struct options *options, const struct profile *profile)
{
	if (!(profile->info.contents & CONTENT_CACHELINES) ||
	    profile->info.contents & CONTENT_MEM_CLASSES)
		return;
	if (options->collect.load_latency)
		warning_once("-l has no effect: the timer engine measures no latency");
	if (options->report.findings.display != DISPLAY_TOTAL)
		warning_once("-d has no effect: the timer engine measures no HITM, so lines rank "
			     "by samples");
}

enum source_event source_next(struct source *source, struct profile *profile)
{
	if (source->ended)
		return source->failed ? SOURCE_FAILED : SOURCE_ENDED;

	enum source_event event =
		source->collector ? next_period(source, profile) : read_inputs(source, profile);

	if (event == SOURCE_PROFILE)
		warn_of_hardware_options(source->options, profile);
	return event;
}

struct errand {
	void (*work)(void *context);
	void *context;
	int done_fd;
};

static void *run_errand(void *argument)
{
	const struct errand *errand = argument;

	errand->work(errand->context);
	eventfd_write(errand->done_fd, 1);
	return NULL;
}

void source_sample_during(struct source *source, void (*work)(void *context), void *context)
{
	autoclose int done_fd =
		source->collector && !source->stopped ? eventfd(0, EFD_CLOEXEC) : -1;
	struct errand errand = { work, context, done_fd };
	pthread_t thread;

	if (done_fd < 0 || source_watch(source, done_fd) < 0) {
		work(context);
		return;
	}
	if (pthread_create(&thread, NULL, run_errand, &errand)) {
		work(context);
	} else {
		while (!source->stopped && !sample(source, UINT64_MAX))
			continue;
		pthread_join(thread, NULL);
	}
	epoll_ctl(source->wake_fd, EPOLL_CTL_DEL, done_fd, NULL);
}

int source_merge(struct source *source, struct profile *profile)
{
	cleanup(profile_deinit) struct profile period;
	bool periodic = source->options->interval_ns;

	profile_init(&period);
	if (source_next(source, profile) != SOURCE_PROFILE)
		return -1;
	if (periodic)
		profile_add_timeline(profile);
	while (source_next(source, &period) == SOURCE_PROFILE) {
		profile_add_timeline(&period);
		if (merge_bounded(profile, &period, MATCH_IDENTITY) < 0)
			source->ended = source->failed = true;
	}
	return 0;
}

struct machine *source_machine(const struct source *source)
{
	return source->machine;
}

void source_status(const struct source *source, struct source_status *status)
{
	*status = (struct source_status){
		.symbol_fallbacks = source->symbol_fallbacks,
		.signal = source->signal,
	};
	if (source->collector)
		collector_status(source->collector, &status->collector);
}

static int end_command(struct source *source)
{
	const struct target_options *target = &source->options->collect.target;
	bool command_ended = source->target_ended && !target->pid_count && !target->cgroup;

	collector_stop(source->collector);
	was_signalled(source);
	/* Nothing is left to lose, and the command may ignore its signal: let the user give up. */
	sigprocmask(SIG_UNBLOCK, &source->signals, NULL);
	return collector_end_command(source->collector, source->signal
								?: command_ended ? 0
										 : SIGTERM);
}

int source_close(struct source *source, int status)
{
	if (source->failed)
		status = STATUS_FAILED;
	if (source->naming)
		naming_end(source->naming);
	while (source->handed_out < source->periods)
		profile_deinit(waiting_period(source, source->handed_out++));
	if (source->collector) {
		status = end_command(source) ?: status;
		collector_destroy(source->collector);
	}
	if (source->machine)
		machine_destroy(source->machine);
	close_indirect(&source->signal_fd);
	close_indirect(&source->wake_fd);
	free(source);
	return status;
}
