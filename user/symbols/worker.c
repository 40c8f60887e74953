#include "symbols/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/text.h"
#include "profile/storage/file.h"
#include "symbols/code/jit_files.h"
#include "symbols/data/names.h"
#include "symbols/sandbox/sandbox.h"

#define RESULT_NAME "the result of the symbol worker"
/* Address space, not resident memory: the largest debug files must fit. */
#define DEFAULT_MEMORY (64ULL << 30)
#define DEFAULT_LIMIT_MS 60000
#define MAX_WARNINGS 32
/* No link resolves in the worker, so this is where libdw takes every file to be. */
#define LIBDW_DIRECTORY "/proc/self/fd/"

/* A page that both share. The parent trusts nothing in it. */
struct worker_progress {
	const void *volatile in_use;
	volatile uint8_t finished;
};

struct worker {
	const struct worker_job *job;
	struct worker_progress *progress;
	FILE *result;
	struct sandbox sandbox;
	unsigned int limit_ms, warnings;
};

static void __attribute__((noreturn)) work(const struct worker *worker)
{
	const struct worker_job *job = worker->job;

	sandbox_keep_notes_in(&worker->progress->in_use);
	alarm(worker->limit_ms / 1000 + 1);
	job->run(job->machine, job->profile);
	vec_for_each(image, &job->images)
		if ((*image)->binary)
			binary_drop_names((*image)->binary);
	sandbox_note_parsing(NULL);
	worker->progress->finished = !profile_write(job->profile, worker->result, RESULT_NAME) &&
				     !fflush(worker->result);
	_exit(EXIT_SUCCESS);
}

static struct image *image_in_use(const struct worker *worker)
{
	const void *subject = worker->progress->in_use;

	vec_for_each(image, &worker->job->images)
		if (subject && ((*image)->binary == subject || *image == subject))
			return *image;
	return NULL;
}

/* Where the file says, or else beside it, or directly under --symfs. libdw checks its ids. */
static int open_split_file(const struct image *image, const char *path)
{
	int directory = basename(image->path) - image->path;
	bool relative = starts_with(path, LIBDW_DIRECTORY);
	autofree char *named = xasprintf("%.*s%s", relative ? directory : 0, image->path,
					 relative ? path + strlen(LIBDW_DIRECTORY) : path);
	autofree char *beside = xasprintf("%.*s%s", directory, image->path, basename(path));
	const char *symfs = image->owner->search->symfs;
	autoclose int fd = binary_open_named(image->binary, named);
	struct elf_summary file;

	if (fd < 0)
		fd = binary_open_named(image->binary, beside);
	if (fd < 0 && symfs)
		fd = origin_open_in(&image->origin, symfs, basename(path));
	return elf_summarize(fd, &file) && file.has_split_dwarf ? take_fd(fd) : -1;
}

/* Whatever it asks for, the worker gets only the kernel's types, a JIT's list or split DWARF. */
static int open_for_worker(const struct worker *worker, const char *path)
{
	const struct image *image = image_in_use(worker);

	if (!strcmp(path, KERNEL_BTF))
		return open(KERNEL_BTF, O_RDONLY | O_CLOEXEC);
	if (!image)
		return -1;
	return image->kind == DSO_JIT ? jit_files_open(image, path) : open_split_file(image, path);
}

/* False once the worker has ended. */
static bool serve_request(struct worker *worker)
{
	struct request request = {};
	ssize_t size = recv(worker->sandbox.socket, &request, sizeof(request) - 1, MSG_DONTWAIT);

	if (size <= 0)
		return size < 0 && (errno == EINTR || errno == EAGAIN);
	if (request.kind == REQUEST_OPEN || request.kind == REQUEST_SCRATCH) {
		autoclose int fd = request.kind == REQUEST_OPEN
					   ? open_for_worker(worker, request.text)
					   : memfd_create("scratch", MFD_CLOEXEC);

		packet_send(worker->sandbox.socket, "", 1, (int[]){ fd, -1 });
	} else if (worker->warnings++ < MAX_WARNINGS) {
		search_warn(&worker->job->machine->search, "%s", request.text);
	}
	return true;
}

/* Waits for the worker to end, and says how it would have failed. */
static const char *supervise(struct worker *worker)
{
	uint64_t deadline = now_ns() + worker->limit_ms * NS_PER_MS, now;
	struct pollfd events = { worker->sandbox.socket, POLLIN, 0 };

	while ((now = now_ns()) < deadline)
		if (poll(&events, 1, (deadline - now) / NS_PER_MS + 1) > 0 &&
		    !serve_request(worker))
			break;
	return sandbox_end(&worker->sandbox, now >= deadline);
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
	autofree VEC(int) fds = {};

	vec_push(&fds, fileno(worker->result));
	vec_for_each(image, &worker->job->images) {
		const struct binary *binary = (*image)->binary;

		if (binary) {
			vec_push(&fds, binary->fd);
			vec_push(&fds, binary->debug_files.separate);
			vec_push(&fds, binary->debug_files.shared);
		}
	}
	/* Free pages would count in both processes, and be copied when the child reused them. */
	malloc_trim(0);

	struct sandbox_grant grant = { fds.items, fds.count, worker->job->memory ?: DEFAULT_MEMORY,
				       .requests = true };
	pid_t pid = sandbox_fork(&worker->sandbox, &grant);

	if (!pid)
		work(worker);
	if (pid < 0)
		return false;
	failure->cause = supervise(worker);
	failure->image = image_in_use(worker);
	return take_result(worker);
}

bool worker_run(const struct worker_job *job, struct worker_failure *failure)
{
	int fd = memfd_create("profile", MFD_CLOEXEC);
	autofclose FILE *result = fd < 0 ? NULL : fdopen(fd, "w+");
	struct worker worker = { .job = job,
				 .result = result,
				 .limit_ms = job->limit_ms ?: DEFAULT_LIMIT_MS };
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
