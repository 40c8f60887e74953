#include "symbols/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/text.h"
#include "profile/storage/file.h"
#include "symbols/code/jit_files.h"
#include "symbols/data/names.h"
#include "symbols/resident.h"
#include "symbols/sandbox/sandbox.h"

#define RESULT_NAME "the result of the symbol worker"
/* Address space, not resident memory: the largest debug files must fit. */
#define DEFAULT_MEMORY (64ULL << 30)
#define DEFAULT_LIMIT_MS 60000
#define MAX_RESIDENT_BYTES (256ULL << 20)
#define MAX_WARNINGS 32
/* No link resolves in the worker, so this is where libdw takes every file to be. */
#define LIBDW_DIRECTORY "/proc/self/fd/"

/* A page that both share. The parent trusts nothing in it. */
struct worker_progress {
	const void *volatile in_use;
};

struct worker {
	bool resident;
	struct sandbox sandbox;
	struct worker_progress *progress;
	struct kernel_mark kernel; /* of a resident child */
	struct worker *next;

	/* Of the job at hand. */
	const struct worker_job *job;
	FILE *result;
	uint64_t deadline;
	unsigned int warnings;
	int error; /* why it could not begin */
};

static struct worker *workers;

static unsigned int limit_ms_of(const struct worker_job *job)
{
	return job->limit_ms ?: DEFAULT_LIMIT_MS;
}

static uint64_t memory_of(const struct worker_job *job)
{
	return job->memory ?: DEFAULT_MEMORY;
}

static void send_result(const struct profile *profile, FILE *result)
{
	sandbox_note_parsing(NULL);
	if (profile_write(profile, result, RESULT_NAME) || fflush(result))
		_exit(EXIT_FAILURE);
	sandbox_say_done();
}

static void work_once(const struct worker *worker)
{
	const struct worker_job *job = worker->job;

	alarm(limit_ms_of(job) / 1000 + 1);
	job->run(job->machine, job->profile);
	vec_for_each(image, &job->images)
		if ((*image)->binary)
			binary_drop_names((*image)->binary);
	send_result(job->profile, worker->result);
	/* If it ended first, the reaper of our command might count its time as the command's. */
	packet_receive(worker->sandbox.socket, &(char){ 0 }, 1, (int[PACKET_FDS]){});
}

/* Of the first job, which the fork has copied, only the machine, limits and function are used. */
static void work_on_orders(const struct worker *worker)
{
	const struct worker_job *job = worker->job;
	int fds[PACKET_FDS];

	while (packet_receive(worker->sandbox.socket, &(char){ 0 }, 1, fds)) {
		autofclose FILE *order = fdopen(fds[0], "r");
		autofclose FILE *result = fdopen(fds[1], "w");
		cleanup(profile_deinit) struct profile profile;

		alarm(limit_ms_of(job) / 1000 + 1);
		profile_init(&profile);
		if (!order || !result ||
		    !resident_begin(job->machine, order, &profile,
				    MIN(memory_of(job) / 2, MAX_RESIDENT_BYTES)))
			return;
		job->run(job->machine, &profile);
		send_result(&profile, result);
		resident_end(job->machine);
		alarm(0);
	}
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
	const struct search *search = image->owner->search;
	int directory = basename(image->path) - image->path;
	bool relative = starts_with(path, LIBDW_DIRECTORY);
	autofree char *named = xasprintf("%.*s%s", relative ? directory : 0, image->path,
					 relative ? path + strlen(LIBDW_DIRECTORY) : path);
	autofree char *beside = xasprintf("%.*s%s", directory, image->path, basename(path));
	autoclose int fd = search_path(search, &image->origin, named);
	struct elf_summary file;

	if (fd < 0)
		fd = search_path(search, &image->origin, beside);
	if (fd < 0 && search->symfs)
		fd = origin_open_in(&image->origin, search->symfs, basename(path));
	return elf_summarize(fd, &file) && file.has_split_dwarf ? take_fd(fd) : -1;
}

/* Whatever it asks for, the worker gets only the kernel's types and the files of its images. */
static int open_for_worker(const struct worker *worker, const char *path)
{
	struct image *image = image_in_use(worker);
	int fd;

	if (!strcmp(path, KERNEL_BTF))
		return open(KERNEL_BTF, O_RDONLY | O_CLOEXEC);
	if (!image)
		return -1;
	if (resident_open(image, path, &fd))
		return fd;
	return image->kind == DSO_JIT ? jit_files_open(image, path) : open_split_file(image, path);
}

static bool take_result(const struct worker *worker)
{
	struct profile named;

	if (fseek(worker->result, PROFILE_MAGIC_SIZE, SEEK_SET))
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

static enum worker_status serve_request(struct worker *worker)
{
	struct request request = {};
	ssize_t size = recv(worker->sandbox.socket, &request, sizeof(request) - 1, MSG_DONTWAIT);

	if (size <= 0)
		return size < 0 && (errno == EINTR || errno == EAGAIN) ? WORKER_BUSY
								       : WORKER_FAILED;
	if (request.kind == REQUEST_DONE)
		return take_result(worker) ? WORKER_DONE : WORKER_FAILED;
	if (request.kind == REQUEST_OPEN || request.kind == REQUEST_SCRATCH) {
		autoclose int fd = request.kind == REQUEST_OPEN
					   ? open_for_worker(worker, request.text)
					   : memfd_create("scratch", MFD_CLOEXEC);

		packet_send(worker->sandbox.socket, "", 1, (int[]){ fd, -1 });
	} else if (worker->warnings++ < MAX_WARNINGS) {
		search_warn(&worker->job->machine->search, "%s", request.text);
	}
	return WORKER_BUSY;
}

static FILE *file_in_memory(void)
{
	int fd = memfd_create("profile", MFD_CLOEXEC);

	return fd < 0 ? NULL : fdopen(fd, "w+");
}

/* A resident child starts with no file, and asks for those that it lacks. */
static bool start_child(struct worker *worker)
{
	const struct worker_job *job = worker->job;
	autofree VEC(int) fds = {};

	vec_push(&fds, fileno(worker->result));
	vec_for_each(image, &job->images) {
		const struct binary *binary = (*image)->binary;

		if (binary) {
			vec_push(&fds, binary->fd);
			vec_push(&fds, binary->debug_files.separate);
			vec_push(&fds, binary->debug_files.shared);
		}
	}
	/* Free pages would count in both processes, and be copied when the child reused them. */
	malloc_trim(0);

	struct sandbox_grant grant = { fds.items, worker->resident ? 0 : fds.count, memory_of(job),
				       .requests = true };
	pid_t pid = sandbox_fork(&worker->sandbox, &grant);

	if (!pid) {
		sandbox_keep_notes_in(&worker->progress->in_use);
		(worker->resident ? work_on_orders : work_once)(worker);
		_exit(EXIT_FAILURE);
	}
	worker->kernel = kernel_mark_of(&job->machine->kernel);
	return pid > 0;
}

static bool send_order(struct worker *worker)
{
	autofclose FILE *order = file_in_memory();

	return order &&
	       resident_write_order(worker->job->machine, worker->job->profile, &worker->kernel,
				    order) &&
	       packet_send(worker->sandbox.socket, "", 1,
			   (int[]){ fileno(order), fileno(worker->result) });
}

struct worker *worker_create(bool resident)
{
	struct worker *worker = xcalloc(1, sizeof(*worker));

	worker->resident = resident;
	worker->progress = mmap(NULL, sizeof(*worker->progress), PROT_READ | PROT_WRITE,
				MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	LL_PREPEND(workers, worker);
	return worker;
}

void worker_destroy(struct worker *worker)
{
	if (!worker)
		return;
	if (worker->sandbox.pid)
		sandbox_end(&worker->sandbox, false);
	if (worker->progress != MAP_FAILED)
		munmap(worker->progress, sizeof(*worker->progress));
	fclose_indirect(&worker->result);
	LL_DELETE(workers, worker);
	free(worker);
}

void worker_begin(struct worker *worker, const struct worker_job *job)
{
	worker->job = job;
	worker->warnings = 0;
	worker->deadline = now_ns() + limit_ms_of(job) * NS_PER_MS;
	worker->error = ENOMEM;
	if (worker->progress == MAP_FAILED)
		return;
	worker->progress->in_use = NULL;
	worker->result = file_in_memory();

	bool begun = worker->result && (worker->sandbox.pid || start_child(worker)) &&
		     (!worker->resident || send_order(worker));

	worker->error = begun ? 0 : errno ?: EIO;
}

bool worker_is_busy(const struct worker *worker)
{
	return worker->job;
}

int worker_fd(const struct worker *worker)
{
	return worker->sandbox.socket;
}

static enum worker_status supervise(struct worker *worker, bool wait)
{
	struct pollfd events = { worker->sandbox.socket, POLLIN, 0 };
	enum worker_status status;

	/* What has come counts even after the deadline: we may be the one that is late. */
	for (;;) {
		status = serve_request(worker);

		uint64_t now = now_ns();

		if (status != WORKER_BUSY)
			return status;
		if (now >= worker->deadline)
			return WORKER_FAILED;
		if (!wait)
			return WORKER_BUSY;
		poll(&events, 1, (worker->deadline - now) / NS_PER_MS + 1);
	}
}

enum worker_status worker_serve(struct worker *worker, bool wait, struct worker_failure *failure)
{
	enum worker_status status = worker->error ? WORKER_FAILED : supervise(worker, wait);

	*failure = (struct worker_failure){};
	if (status == WORKER_BUSY)
		return status;
	if (worker->sandbox.pid && (status == WORKER_FAILED || !worker->resident))
		failure->cause = sandbox_end(&worker->sandbox, now_ns() >= worker->deadline);
	if (worker->error)
		failure->cause = strerror(worker->error);
	else
		failure->image = image_in_use(worker);
	fclose_indirect(&worker->result);
	worker->result = NULL;
	worker->job = NULL;
	return status;
}

bool worker_run(const struct worker_job *job, struct worker_failure *failure)
{
	struct worker *worker = worker_create(false);

	worker_begin(worker, job);

	bool done = worker_serve(worker, true, failure) == WORKER_DONE;

	worker_destroy(worker);
	return done;
}

uint64_t workers_cpu_ns(void)
{
	uint64_t sum = 0;
	clockid_t clock;

	for (const struct worker *worker = workers; worker; worker = worker->next)
		if (worker->sandbox.pid && !clock_getcpuclockid(worker->sandbox.pid, &clock))
			sum += clock_ns(clock);
	return sum;
}
