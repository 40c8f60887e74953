#include "symbols/sandbox/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "arch/arch.h"
#include "base/clock.h"
#include "base/diag.h"
#include "base/sort.h"
#include "base/vec.h"
#include "symbols/proc/origin.h"
#include "symbols/proc/procmaps.h"

#define EXIT_UNCONFINED 3
#define REAP_STEP_US 100

/* Set only in a worker. The signal handler can be given no argument. */
static bool inside;
static int parent_socket = -1, offered_fd = -1;
static const void *volatile *parsing_note;
static bool (*serve_fault)(const void *address);

union rights {
	struct cmsghdr header;
	char room[CMSG_SPACE(PACKET_FDS * sizeof(int))];
};

bool packet_send(int socket, const void *bytes, size_t size, const int fds[PACKET_FDS])
{
	struct iovec part = { (void *)bytes, size };
	size_t count = 0;

	while (count < PACKET_FDS && fds[count] >= 0)
		count++;

	union rights rights = {};
	struct msghdr packet = { .msg_iov = &part,
				 .msg_iovlen = 1,
				 .msg_control = &rights,
				 .msg_controllen = count ? CMSG_SPACE(count * sizeof(int)) : 0 };

	rights.header = (struct cmsghdr){ CMSG_LEN(count * sizeof(int)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(rights.room + CMSG_LEN(0), fds, count * sizeof(int));
	return sendmsg(socket, &packet, MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

bool packet_receive(int socket, void *bytes, size_t size, int fds[PACKET_FDS])
{
	struct iovec part = { bytes, size };
	union rights rights;
	struct msghdr packet = { .msg_iov = &part,
				 .msg_iovlen = 1,
				 .msg_control = &rights,
				 .msg_controllen = sizeof(rights) };

	memset(fds, -1, PACKET_FDS * sizeof(int));
	if (recvmsg(socket, &packet, 0) <= 0)
		return false;
	if (CMSG_FIRSTHDR(&packet))
		memcpy(fds, rights.room + CMSG_LEN(0), rights.header.cmsg_len - CMSG_LEN(0));
	return !(packet.msg_flags & MSG_CTRUNC);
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

static int request_file(enum request_kind kind, const char *path)
{
	int fds[PACKET_FDS];
	char byte;

	if (!send_request(kind, path) || !packet_receive(parent_socket, &byte, 1, fds))
		return -ENOENT;
	return fds[0] < 0 ? -ENOENT : fds[0];
}

int sandbox_open(const char *path)
{
	return request_file(REQUEST_OPEN, path);
}

void sandbox_say_done(void)
{
	send_request(REQUEST_DONE, "");
}

void sandbox_offer_file(const void *bytes, size_t size)
{
	close_indirect(&offered_fd);
	offered_fd = bytes ? request_file(REQUEST_SCRATCH, "") : -1;
	if (offered_fd < 0)
		return;
	/* A file in memory would escape the worker's limit, so as much is reserved and left unused.
	 */
	if (mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
		 -1, 0) == MAP_FAILED ||
	    write(offered_fd, bytes, size) != (ssize_t)size)
		_exit(EXIT_FAILURE);
}

bool sandbox_inside(void)
{
	return inside;
}

void sandbox_keep_notes_in(const void *volatile *place)
{
	parsing_note = place;
}

void sandbox_note_parsing(const void *subject)
{
	if (parsing_note)
		*parsing_note = subject;
}

/* From 0.191, libdw tries a .dwp package first, and must not use up the offer of a .dwo on that. */
static int open_for_libdw(const char *path)
{
	if (!strcmp(strrchr(path, '.') ?: "", ".dwp"))
		return -ENOENT;
	return offered_fd >= 0 ? take_fd(offered_fd) : sandbox_open(path);
}

/*
 * A filter cannot see a path, so these two calls are done here. libdw opens .dwo files by itself,
 * and has no way to be handed one. glibc's fstat() is a call that could look up any path.
 */
static void handle_trap(int signal, siginfo_t *info, void *context)
{
	const char *path = (const char *)trap_argument(context, 1);
	int saved_errno = errno;

	(void)signal;
	if (info->si_syscall == SYS_openat)
		trap_return(context, open_for_libdw(path));
	else if (path[0] ||
		 syscall(SYS_fstat, trap_argument(context, 0), trap_argument(context, 2)))
		trap_return(context, -ENOENT);
	else
		trap_return(context, 0);
	errno = saved_errno;
}

static bool filter_system_calls(void)
{
	static const int allowed[] = {
		/* The descriptors that it holds. */
		SYS_read,
		SYS_pread64,
		SYS_write,
		SYS_lseek,
		SYS_fstat,
		SYS_close,
		SYS_sendto,
		SYS_recvmsg,
		/* Its memory. qsort() asks how much the host has. */
		SYS_brk,
		SYS_munmap,
		SYS_mremap,
		SYS_sysinfo,
		/* Itself. */
		SYS_futex,
		SYS_getrandom,
		SYS_clock_gettime,
		SCMP_SYS(alarm), /* where it is missing, glibc makes the next call */
		SYS_setitimer,
		SYS_sigaltstack,
		SYS_rt_sigreturn,
		SYS_restart_syscall,
		SYS_exit_group,
	};
	const struct {
		int call;
		struct scmp_arg_cmp condition;
	} limited[] = {
		{ SYS_mmap, SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0) },
		{ SYS_mprotect, SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0) },
		{ SYS_madvise, SCMP_A2(SCMP_CMP_EQ, MADV_DONTNEED, 0) },
		{ SYS_fcntl, SCMP_A1(SCMP_CMP_EQ, F_GETFD, 0) },
		{ SYS_fcntl, SCMP_A1(SCMP_CMP_EQ, F_GETFL, 0) },
	};
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	bool failed = !filter || seccomp_rule_add(filter, SCMP_ACT_TRAP, SYS_openat, 0) ||
		      seccomp_rule_add(filter, SCMP_ACT_TRAP, SYS_newfstatat, 0) ||
		      /* "Not a link": libdw needs realpath() to succeed. See LIBDW_DIRECTORY. */
		      seccomp_rule_add(filter, SCMP_ACT_ERRNO(EINVAL), SCMP_SYS(readlink), 0) ||
		      seccomp_rule_add(filter, SCMP_ACT_ERRNO(EINVAL), SYS_readlinkat, 0);

	for (size_t i = 0; !failed && i < ARRAY_SIZE(allowed); i++)
		failed = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0);
	for (size_t i = 0; !failed && i < ARRAY_SIZE(limited); i++)
		failed = seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, limited[i].call, 1,
						&limited[i].condition);
	failed = failed || seccomp_load(filter);
	seccomp_release(filter);
	return !failed;
}

void sandbox_serve_faults(bool (*serve)(const void *address))
{
	serve_fault = serve;
}

static void handle_fault(int signal, siginfo_t *info, void *context)
{
	int saved_errno = errno;

	(void)signal;
	(void)context;
	if (!serve_fault || !serve_fault(info->si_addr))
		__builtin_trap();
	errno = saved_errno;
}

/* Ctrl-C ends the sampling, not the report. The worker ends with its parent. */
static void reset_signals(void)
{
	struct sigaction trap = { .sa_sigaction = handle_trap, .sa_flags = SA_SIGINFO };
	struct sigaction fault = { .sa_sigaction = handle_fault, .sa_flags = SA_SIGINFO };
	sigset_t none;

	for (int number = 1; number < NSIG; number++)
		signal(number, number == SIGINT || number == SIGTERM || number == SIGHUP ? SIG_IGN
											 : SIG_DFL);
	sigaction(SIGSYS, &trap, NULL);
	sigaction(SIGSEGV, &fault, NULL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static bool close_others(const struct sandbox_grant *grant, int socket)
{
	autofree VEC(int) keep = {};
	int next = 0;

	vec_push(&keep, socket);
	for (size_t i = 0; i < grant->fd_count; i++)
		vec_push(&keep, grant->fds[i]);
	vec_sort(&keep, compare_int);
	vec_for_each(fd, &keep) {
		if (*fd > next && close_range(next, *fd - 1, 0))
			return false;
		next = MAX(next, *fd + 1);
	}
	return !close_range(next, ~0U, 0);
}

/* BPF's maps and queues outlive their descriptors as mappings. Without /proc, none was made. */
static bool unmap_kernel_objects(void)
{
	autofclose FILE *maps = fopen("/proc/self/maps", "re");
	autofree char *line = NULL;
	struct mapping mapping;
	size_t capacity = 0;

	if (!maps)
		return errno == ENOENT;
	while (getline(&line, &capacity, maps) > 0)
		if (procmaps_parse(line, &mapping) && mapping.shared && mapping.path[0] != '/')
			munmap((void *)mapping.start, mapping.end - mapping.start);
	return !ferror(maps);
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

pid_t sandbox_fork(struct sandbox *sandbox, const struct sandbox_grant *grant)
{
	int sockets[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
		return -1;

	pid_t pid = fork();

	close(sockets[pid != 0]);
	if (pid < 0) {
		close(sockets[0]);
		return -1;
	}
	*sandbox = (struct sandbox){ pid, sockets[!pid] };
	if (pid)
		return pid;
	inside = true;
	parent_socket = grant->requests ? sandbox->socket : -1;
	diag_redirect(forward_warning, NULL);
	reset_signals();
	if (!close_others(grant, sandbox->socket) || !unmap_kernel_objects() ||
	    !limit_memory(grant->memory) || !drop_privileges() || !filter_system_calls())
		_exit(EXIT_UNCONFINED);
	return 0;
}

const char *sandbox_end(struct sandbox *sandbox, bool overdue)
{
	uint64_t deadline = now_ns() + NS_PER_S;
	pid_t pid = take_or(sandbox->pid, 0);
	int status = -1; /* it stays so if the reaper of our command has come first */

	close(sandbox->socket);
	/*
	 * The pid is the worker's only until it is reaped. Without CAP_KILL, the worker's own timer
	 * ends it. One that waits for a dead file server may never end.
	 */
	while (!waitpid(pid, &status, WNOHANG) && now_ns() < deadline) {
		kill(pid, SIGKILL);
		usleep(REAP_STEP_US);
	}
	if (overdue || (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM))
		return "it took too long to parse";
	if (!WIFEXITED(status))
		return "it is damaged, or too large for the memory limit";
	return WEXITSTATUS(status) == EXIT_UNCONFINED
		       ? "the worker could not be confined; it needs the seccomp system call"
		       : "it is too large for the memory limit";
}
