#include "collect/command.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/diag.h"

/* How long a command gets to obey a signal before we leave it to itself. */
#define GRACE_MS 5000
#define POLL_MS 5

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
	sigset_t none;
	int error;

	if (read(gate, &error, 1) != 1)
		_exit(EXIT_FAILURE);
	/* The command must not inherit how we handle signals. */
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	if (!user || !become(user))
		execvp(command[0], command);
	error = errno;
	send(gate, &error, sizeof(error), MSG_NOSIGNAL);
	_exit(EXIT_FAILURE);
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
	*child = (struct child){ .pid = pid, .gate = ends[0], .name = command[0] };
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

static bool reap(struct child *child)
{
	if (child->pid && waitpid(child->pid, &child->status, WNOHANG))
		child->pid = 0;
	return !child->pid;
}

int child_end(struct child *child, int signal)
{
	bool stopped = !reap(child) && !kill(child->pid, signal);

	for (int waited = 0; !reap(child); waited += POLL_MS) {
		if (waited >= GRACE_MS) {
			warning("%s ignores the signal to stop, and still runs as pid %d.",
				child->name, child->pid);
			return 0;
		}
		usleep(POLL_MS * 1000);
	}

	int status = WIFSIGNALED(child->status) ? 128 + WTERMSIG(child->status)
						: WEXITSTATUS(child->status);

	/* Ctrl-C reaches the command as it reaches us, so it may have gone before we asked. */
	return status == 128 + signal && (stopped || signal == SIGINT) ? 0 : status;
}

void child_deinit(struct child *child)
{
	if (child->pid && child->gate >= 0) {
		kill(child->pid, SIGKILL);
		close(child->gate);
		waitpid(take_or(child->pid, 0), NULL, 0);
	}
}
