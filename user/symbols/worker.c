#include "symbols/worker.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "profile/file.h"
#include "symbols/sandbox.h"

#define RESULT_NAME "the result of the symbol worker"
#define MAX_WARNINGS 32

/* A page that both share. The parent trusts nothing in it. */
struct progress {
	struct binary *volatile in_use;
	volatile bool finished;
};

struct worker {
	const struct worker_job *job;
	struct progress *progress;
	FILE *result;
	int socket;
	unsigned int warnings;
};

static void __attribute__((noreturn)) work(const struct worker *worker, int socket)
{
	const struct worker_job *job = worker->job;
	VEC(int) keep = {};

	vec_push(&keep, socket);
	vec_push(&keep, fileno(worker->result));
	vec_for_each(image, &job->images) {
		struct binary *binary = (*image)->binary;

		binary->in_use = &worker->progress->in_use;
		vec_push(&keep, binary->fd);
		vec_push(&keep, binary->debug_files.separate);
		vec_push(&keep, binary->debug_files.shared);
	}
	if (!sandbox_enter(socket, keep.items, keep.count, job->memory))
		_exit(EXIT_FAILURE);
	job->run(job->machine, job->profile);
	vec_for_each(image, &job->images)
		binary_drop_names((*image)->binary);
	worker->progress->in_use = NULL;
	worker->progress->finished = !profile_write(job->profile, worker->result, RESULT_NAME) &&
				     !fflush(worker->result);
	_exit(EXIT_SUCCESS);
}

static struct image *image_in_use(const struct worker *worker)
{
	struct binary *binary = worker->progress->in_use;

	vec_for_each(image, &worker->job->images)
		if ((*image)->binary == binary)
			return *image;
	return NULL;
}

/* Where the file says, or else beside it. The worker is given nothing but split DWARF. */
static int open_split_file(const struct image *image, const char *path)
{
	int directory = basename(image->path) - image->path;
	autofree char *beside = xasprintf("%.*s%s", directory, image->path, basename(path));
	autoclose int fd = binary_open_named(image->binary, path);
	GElf_Shdr header;

	if (fd < 0)
		fd = binary_open_named(image->binary, beside);

	cleanup(elf_end_indirect) Elf *elf = elf_open(fd, ELF_C_READ);

	return elf_section(elf, ".debug_info.dwo", &header) ? take_fd(fd) : -1;
}

/* False once the worker has ended. */
static bool serve_request(struct worker *worker)
{
	struct request request = {};
	ssize_t size = recv(worker->socket, &request, sizeof(request) - 1, MSG_DONTWAIT);

	if (size <= 0)
		return size < 0 && (errno == EINTR || errno == EAGAIN);
	if (request.kind == REQUEST_OPEN) {
		const struct image *image = image_in_use(worker);
		autoclose int fd = image ? open_split_file(image, request.text) : -1;

		sandbox_reply(worker->socket, fd);
	} else if (worker->warnings++ < MAX_WARNINGS) {
		search_warn(&worker->job->machine->search, "%s", request.text);
	}
	return true;
}

/* Waits for the worker to end, and says how it would have failed. */
static const char *supervise(struct worker *worker, pid_t pid)
{
	uint64_t deadline = now_ns() + worker->job->limit_ms * NS_PER_MS, now;
	struct pollfd events = { worker->socket, POLLIN, 0 };
	int status = 0;

	while ((now = now_ns()) < deadline)
		if (poll(&events, 1, (deadline - now) / NS_PER_MS + 1) > 0 &&
		    !serve_request(worker))
			break;
	/* Without CAP_KILL this fails, and the worker's own timer ends it. */
	kill(pid, SIGKILL);
	while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
		continue;
	if (now >= deadline || (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM))
		return "it took too long to parse";
	return WIFSIGNALED(status) ? "it is damaged, or too large for the memory limit"
				   : "it is too large for the memory limit";
}

static bool take_result(const struct worker *worker)
{
	struct profile named;

	if (!worker->progress->finished || fseek(worker->result, PROFILE_MAGIC_SIZE, SEEK_SET))
		return false;
	profile_init(&named);
	if (profile_read(&named, worker->result, RESULT_NAME)) {
		profile_deinit(&named);
		return false;
	}
	profile_deinit(worker->job->profile);
	*worker->job->profile = named;
	return true;
}

static bool run_child(struct worker *worker, struct worker_failure *failure)
{
	int sockets[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
		return false;

	/* Free pages would count in both processes, and be copied when the child reused them. */
	malloc_trim(0);

	autoclose int socket = sockets[0];
	pid_t pid = fork();

	if (!pid) {
		signal(SIGALRM, SIG_DFL);
		alarm(worker->job->limit_ms / 1000 + 1);
		work(worker, sockets[1]);
	}
	close(sockets[1]);
	if (pid < 0)
		return false;
	worker->socket = socket;
	failure->cause = supervise(worker, pid);
	failure->image = image_in_use(worker);
	return take_result(worker);
}

bool worker_run(const struct worker_job *job, struct worker_failure *failure)
{
	int fd = memfd_create("profile", MFD_CLOEXEC);
	autofclose FILE *result = fd < 0 ? NULL : fdopen(fd, "w+");
	struct worker worker = { .job = job, .result = result };
	bool done = false;

	*failure = (struct worker_failure){};
	worker.progress = mmap(NULL, sizeof(*worker.progress), PROT_READ | PROT_WRITE,
			       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (result && worker.progress != MAP_FAILED)
		done = run_child(&worker, failure);
	failure->cause = failure->cause ?: strerror(errno);
	if (worker.progress != MAP_FAILED)
		munmap(worker.progress, sizeof(*worker.progress));
	return done;
}
