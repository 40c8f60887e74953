#include "collect/target/command.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/diag.h"
#include "base/file.h"

/* How long a command gets to obey a signal before we leave it to itself. */
#define GRACE_NS (5 * NS_PER_S)
#define POLL_US 5000

static struct {
	sigset_t blocked;
	struct sigaction actions[NSIG];
} given;

void child_save_signals(void)
{
	sigprocmask(SIG_BLOCK, NULL, &given.blocked);
	for (int number = 1; number < NSIG; number++)
		sigaction(number, NULL, &given.actions[number]);
	/* While it is ignored, the kernel discards the exit status of every child. */
	signal(SIGCHLD, SIG_DFL);
}

static struct passwd *find_user(const char *name)
{
	char *end;
	unsigned long uid = strtoul(name, &end, 10);

	return getpwnam(name) ?: *name && !*end && uid == (uid_t)uid ? getpwuid(uid) : NULL;
}

static int become(const struct passwd *user)
{
	return initgroups(user->pw_name, user->pw_gid) || setgid(user->pw_gid) ||
	       setuid(user->pw_uid) || setenv("HOME", user->pw_dir, 1) ||
	       setenv("USER", user->pw_name, 1) || setenv("LOGNAME", user->pw_name, 1);
}

static void __attribute__((noreturn))
run_child(int gate, char *const *command, const struct passwd *user)
{
	int error;

	if (read(gate, &error, 1) != 1)
		_exit(EXIT_FAILURE);
	for (int number = 1; number < NSIG; number++)
		sigaction(number, &given.actions[number], NULL);
	sigprocmask(SIG_SETMASK, &given.blocked, NULL);
	if (!user || !become(user))
		execvp(command[0], command);
	error = errno;
	send(gate, &error, sizeof(error), MSG_NOSIGNAL);
	_exit(EXIT_FAILURE);
}

/*
 * A signal does not say whether it was sent to us or to our process group, as a terminal's and a
 * shell's are. The witness is an idle member of the group, for which such signals stay pending.
 */
static void start_witness(struct child *child)
{
	int ends[2];
	sigset_t all;
	char byte;

	if (pipe2(ends, O_CLOEXEC))
		return;
	child->witness = fork();
	if (child->witness) {
		child->lifeline = ends[1];
		close(ends[0]);
		return;
	}
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	/* `pkill bpfc2c` must not reach it. */
	prctl(PR_SET_NAME, "signal-witness");
	memset(program_invocation_name, 0, strlen(program_invocation_name));
	dup2(ends[0], STDIN_FILENO);
	closefrom(STDIN_FILENO + 1);
	_exit(read(STDIN_FILENO, &byte, 1) < 0);
}

static void dismiss_witness(struct child *child)
{
	pid_t witness = take_or(child->witness, 0);

	if (witness)
		close(child->lifeline);
	if (witness > 0)
		waitpid(witness, NULL, 0);
}

static bool holds_signal(uint64_t mask, int signal)
{
	return signal && mask >> (signal - 1) & 1;
}

static bool reached_our_group(const struct child *child, int signal)
{
	autofree char *status = file_text("/proc/%d/status", child->witness);
	const char *pending = status ? strstr(status, "\nShdPnd:") : NULL;

	return pending && holds_signal(strtoull(strchr(pending, ':') + 1, NULL, 16), signal);
}

/* Children that we were started with would leave us their orphans too, and so would all to init. */
static bool adopt_orphans(void)
{
	siginfo_t info;

	return getpid() != 1 && waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) &&
	       !prctl(PR_SET_CHILD_SUBREAPER, 1);
}

int child_init(struct child *child, char *const *command, const char *user_name)
{
	const struct passwd *user = user_name ? find_user(user_name) : NULL;
	int ends[2];

	if (user_name && !user)
		return fail("there is no user named %s. `getent passwd` lists the users.",
			    user_name);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return fail("cannot start %s: %m. Raise the limit with `ulimit -n`.", command[0]);

	bool adopting = adopt_orphans();
	pid_t pid = fork();

	if (!pid) {
		close(ends[0]);
		run_child(ends[1], command, user);
	}
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return fail("cannot start %s: %m. Check the limit on processes.", command[0]);
	}
	*child = (struct child){
		.pid = pid, .gate = ends[0], .name = command[0], .adopting = adopting
	};
	start_witness(child);
	return 0;
}

int child_release(struct child *child)
{
	autoclose int gate = take_fd(child->gate);
	int error;

	send(gate, "", 1, MSG_NOSIGNAL);
	if (TEMP_FAILURE_RETRY(read(gate, &error, sizeof(error))) != sizeof(error))
		return 0;
	waitpid(take_or(child->pid, 0), NULL, 0);
	return fail("cannot run %s: %s. %s", child->name, strerror(error),
		    strpbrk(child->name, "= ")
			    ? "No shell reads the command: for that, write -- sh -c 'COMMAND'."
			    : "Check its path and permissions; sudo may change PATH.");
}

bool child_reap(struct child *child)
{
	struct rusage usage;
	int status;

	for (pid_t pid; child->name && (pid = wait4(-1, &status, WNOHANG, &usage)) > 0;) {
		child->reaped_ns += usage_ns(&usage);
		if (pid == child->pid) {
			child->pid = 0;
			child->status = status;
		}
	}
	return !child->pid;
}

static bool still_runs(const struct process_stat *process)
{
	struct process_stat now;

	return process_stat(process->pid, &now) && now.start == process->start && !now.dead;
}

/* Waits for the command and for `others`. Gives one that outlasts the deadline, or 0. */
static pid_t wait_for(struct child *child, const stat_list *others, uint64_t deadline)
{
	for (size_t gone = 0;; usleep(POLL_US)) {
		while (gone < others->count && !still_runs(&others->items[gone]))
			gone++;
		if (child_reap(child) && gone == others->count)
			return 0;
		if (now_ns() >= deadline)
			return child->pid ?: others->items[gone].pid;
	}
}

/* The command has had the signal, unless it has made a process group of its own. */
static pid_t end_by_group(struct child *child, int signal)
{
	pid_t group = getpgid(child->pid);

	if (group != getpgrp())
		kill(group == child->pid ? -group : child->pid, signal);
	return wait_for(child, &(stat_list){}, now_ns() + GRACE_NS);
}

static void ask_to_end(pid_t pid, int signal)
{
	kill(pid, signal);
	/* One that is stopped would never act on it. */
	kill(pid, SIGCONT);
}

/* Each process gets one signal. What they start meanwhile may finish, as long as they wait for it.
 */
static pid_t end_one_by_one(struct child *child, int signal, const pid_list *known)
{
	uint64_t deadline = now_ns() + GRACE_NS;
	autofree pid_list roots = {};

	vec_push(&roots, child->pid);
	vec_for_each(pid, known)
		vec_push(&roots, *pid);
	for (;; roots.count = 0) {
		autofree stat_list tree = {};
		pid_t hidden = child->pid;

		process_tree(&roots, child->adopting, &tree);
		vec_for_each(process, &tree) {
			hidden = process->pid == hidden ? 0 : hidden;
			/* A shell's background jobs ignore SIGINT. */
			ask_to_end(process->pid,
				   holds_signal(process->ignored, signal) ? SIGTERM : signal);
		}
		if (hidden)
			ask_to_end(hidden, signal);

		pid_t left = wait_for(child, &tree, deadline);

		if (left || !tree.count || now_ns() >= deadline)
			return left;
	}
}

int child_end(struct child *child, int signal, const pid_list *known)
{
	bool by_group = reached_our_group(child, signal), running = !child_reap(child);

	dismiss_witness(child);

	pid_t left = !running || !signal ? wait_for(child, &(stat_list){}, now_ns() + GRACE_NS)
		     : by_group		 ? end_by_group(child, signal)
					 : end_one_by_one(child, signal, known);

	if (left)
		warning("%s ignores the signal to stop, and still runs as pid %d.", child->name,
			left);

	int status = WIFSIGNALED(child->status) ? 128 + WTERMSIG(child->status)
						: WEXITSTATUS(child->status);
	bool stopped = running && signal;

	return (status == 128 + signal && (stopped || by_group)) ||
			       (status == 128 + SIGTERM && stopped)
		       ? 0
		       : status;
}

void child_deinit(struct child *child)
{
	if (child->pid && child->gate >= 0) {
		kill(child->pid, SIGKILL);
		close(child->gate);
		waitpid(take_or(child->pid, 0), NULL, 0);
	}
	dismiss_witness(child);
}
