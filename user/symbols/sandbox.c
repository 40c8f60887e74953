#include "symbols/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/openat2.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "arch/trap.h"
#include "base/alloc.h"
#include "base/diag.h"
#include "base/sort.h"
#include "symbols/origin.h"

/* For the signal handler, which can be given no argument. Set only in the worker. */
static int parent_socket = -1;

struct reply {
	struct msghdr header;
	struct iovec part;
	char byte;
	char control[CMSG_SPACE(sizeof(int))] __attribute__((aligned(sizeof(size_t))));
};

static void reply_init(struct reply *reply)
{
	*reply = (struct reply){ .part = { &reply->byte, 1 },
				 .header = { .msg_iov = &reply->part,
					     .msg_iovlen = 1,
					     .msg_control = reply->control,
					     .msg_controllen = sizeof(reply->control) } };
}

void sandbox_reply(int socket, int fd)
{
	struct reply reply;

	reply_init(&reply);

	struct cmsghdr *rights = (struct cmsghdr *)reply.control;

	*rights = (struct cmsghdr){ CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(rights), &fd, sizeof(fd));
	if (fd < 0)
		reply.header.msg_controllen = 0;
	sendmsg(socket, &reply.header, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static bool send_request(enum request_kind kind, const char *text)
{
	struct request request = { .kind = kind };
	size_t length = strnlen(text, sizeof(request.text) - 1);

	memcpy(request.text, text, length);
	return send(parent_socket, &request, offsetof(struct request, text) + length,
		    MSG_NOSIGNAL) > 0;
}

static void forward_warning(enum diag_level level, const char *message, void *context)
{
	(void)level;
	(void)context;
	send_request(REQUEST_WARNING, message);
}

static int open_through_parent(const char *path)
{
	struct reply reply;
	int fd = -ENOENT;

	reply_init(&reply);
	if (send_request(REQUEST_OPEN, path) && recvmsg(parent_socket, &reply.header, 0) > 0 &&
	    CMSG_FIRSTHDR(&reply.header))
		memcpy(&fd, CMSG_DATA((struct cmsghdr *)reply.control), sizeof(fd));
	return fd;
}

/*
 * libdw opens .dwo files by itself, and has no way to be handed one. They lie under the target's
 * root and need its rights, so those calls are caught and passed to the parent.
 */
static void handle_open(int signal, siginfo_t *info, void *context)
{
	const char *path = (const char *)trap_argument(context, 1), *suffix = strrchr(path, '.');
	struct open_how how = { .flags = O_RDONLY | O_NONBLOCK | O_NOCTTY };
	int saved_errno = errno;
	long fd;

	(void)signal;
	(void)info;
	if (suffix && !strcmp(suffix, ".dwo"))
		fd = open_through_parent(path);
	else if ((fd = syscall(SYS_openat2, trap_argument(context, 0), path, &how, sizeof(how))) <
		 0)
		fd = -errno;
	trap_return(context, fd);
	errno = saved_errno;
}

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define IF(test, value, action) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, 1), RETURN(action)
#define REFUSED (SECCOMP_RET_ERRNO | EPERM)

/* Where the kernel has no seccomp, the worker is still without privileges. */
static void filter_system_calls(void)
{
	struct sock_filter rules[] = {
		LOAD(arch),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, NATIVE_AUDIT_ARCH, 1, 0),
		RETURN(REFUSED),
		LOAD(nr),
		IF(BPF_JGE, NATIVE_SYSCALL_LIMIT, REFUSED),
		IF(BPF_JEQ, SYS_openat, SECCOMP_RET_TRAP),
		IF(BPF_JEQ, SYS_socket, REFUSED),
		IF(BPF_JEQ, SYS_io_uring_setup, REFUSED),
		IF(BPF_JEQ, SYS_execve, REFUSED),
		IF(BPF_JEQ, SYS_execveat, REFUSED),
		IF(BPF_JEQ, SYS_ptrace, REFUSED),
		RETURN(SECCOMP_RET_ALLOW),
	};
	struct sigaction action = { .sa_sigaction = handle_open, .sa_flags = SA_SIGINFO };
	sigset_t blocked;

	/* Ctrl-C ends the sampling, not the report. The worker ends with its parent. */
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGINT);
	sigaddset(&blocked, SIGTERM);
	sigaddset(&blocked, SIGHUP);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	sigaction(SIGSYS, &action, NULL);
	prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
	      &(struct sock_fprog){ ARRAY_SIZE(rules), rules });
}

static bool close_others(int *keep, size_t count)
{
	int next = 0;

	qsort(keep, count, sizeof(*keep), compare_int);
	for (size_t i = 0; i < count; i++) {
		if (keep[i] > next && close_range(next, keep[i] - 1, 0))
			return false;
		next = MAX(next, keep[i] + 1);
	}
	return !close_range(next, ~0U, 0);
}

/* Mapped files do not count towards this limit: the kernel can take their pages back. */
static bool limit_memory(uint64_t growth)
{
	autofclose FILE *statm = fopen("/proc/self/statm", "re");
	unsigned long pages = 0;
	struct rlimit limit;

	if (statm && fscanf(statm, "%*u %*u %*u %*u %*u %lu", &pages) != 1)
		return false;
	getrlimit(RLIMIT_DATA, &limit);
	limit.rlim_cur = limit.rlim_max =
		MIN(limit.rlim_cur, pages * getpagesize() + MIN(growth, INT64_MAX));
	return !setrlimit(RLIMIT_DATA, &limit) && !setrlimit(RLIMIT_CORE, &(struct rlimit){});
}

static bool drop_privileges(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};

	/* Without CAP_SETUID, or in a namespace with one user, the user stays; the rest goes. */
	if (!geteuid() &&
	    (setgroups(0, NULL) | setresgid(NOBODY, NOBODY, NOBODY) |
	     setresuid(NOBODY, NOBODY, NOBODY)) &&
	    errno != EPERM && errno != EINVAL)
		return false;
	return !syscall(SYS_capset, &header, none) && !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	       !prctl(PR_SET_DUMPABLE, 0) && !prctl(PR_SET_PDEATHSIG, SIGKILL);
}

bool sandbox_enter(int socket, int *keep, size_t keep_count, uint64_t memory)
{
	parent_socket = socket;
	diag_redirect(forward_warning, NULL);
	if (!close_others(keep, keep_count) || !limit_memory(memory) || !drop_privileges())
		return false;
	filter_system_calls();
	return true;
}
