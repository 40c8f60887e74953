#include "symbols/sandbox/query.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/diag.h"

#define URGENT_NS (250 * NS_PER_MS)
/* One failure may be due to what the worker did before. After two, a binary is left for a while. */
#define TRIES 2
#define SUSPENSION_NS (60 * NS_PER_S)

struct query_packet {
	struct query query; /* the worker is a fork, so the function has the same address there */
	char text[QUERY_BYTES];
};

struct resident {
	unsigned int limit_s; /* for one question */
	uint64_t memory;
	struct sandbox sandbox;
	uint64_t deadline;	       /* of the question that it has yet to answer; or 0 */
	uint64_t serial;	       /* of that question's binary */
	const char *cause;	       /* of the last failure */
	struct query_service *service; /* of the question at hand, or NULL */
};

/* Headers have a worker of their own, so that they never wait behind a large symbol table. */
static struct resident for_headers = { .limit_s = 2, .memory = 256 << 20 },
		       for_tables = { .limit_s = 10, .memory = 1 << 30 },
		       for_processes = { .limit_s = 2, .memory = 256 << 20 };
static struct resident *const residents[] = { &for_headers, &for_tables, &for_processes };

static struct suspect {
	uint64_t serial, until;
	unsigned int failures;
} suspects[64];

static void __attribute__((noreturn)) serve(const struct resident *resident)
{
	struct query_packet *question = xcalloc(1, sizeof(*question));
	struct query *query = &question->query;
	int socket = resident->sandbox.socket, fds[PACKET_FDS];

	while (packet_receive(socket, question, sizeof(*question), fds)) {
		autofree void *answer = xcalloc(1, QUERY_BYTES);

		alarm(resident->limit_s + 1);
		if (query->file.binary)
			query->file.binary = query->file.copy(query->file.serial, fds);
		query->fd = fds;
		query->text = question->text;

		size_t size = query->answer(query, answer);

		/* An empty packet would look like the end. */
		send(socket, answer, size ?: 1, MSG_NOSIGNAL);
		alarm(0);
		close_indirect(&fds[0]);
		close_indirect(&fds[1]);
	}
	_exit(EXIT_SUCCESS);
}

static struct suspect *suspect_of(uint64_t serial)
{
	struct suspect *suspect = &suspects[serial % ARRAY_SIZE(suspects)];

	if (suspect->serial != serial || suspect->until < now_ns())
		*suspect = (struct suspect){ .serial = serial };
	return suspect;
}

static enum query_status give_up(struct resident *resident, bool overdue)
{
	resident->cause =
		resident->sandbox.pid ? sandbox_end(&resident->sandbox, overdue) : strerror(errno);
	resident->deadline = 0;
	if (resident->serial) {
		struct suspect *suspect = suspect_of(resident->serial);

		suspect->failures++;
		suspect->until = now_ns() + SUSPENSION_NS;
	}
	return QUERY_FAILED;
}

static enum query_status await(struct resident *resident, uint64_t until, void *answer, size_t size)
{
	struct query_service *service = take(resident->service);
	struct pollfd events[] = { { resident->sandbox.socket, POLLIN, 0 },
				   { service ? service->fd : -1, POLLIN, 0 } };
	uint64_t now = now_ns();

	until = MIN(until, resident->deadline);
	while (poll(events, 2, until > now ? (until - now) / NS_PER_MS + 1 : 0) <= 0 ||
	       !events[0].revents) {
		if (service && events[1].revents)
			service->serve(service);
		now = now_ns();
		if (now >= until)
			return now < resident->deadline ? QUERY_LATE : give_up(resident, true);
	}
	if (recv(events[0].fd, answer, size, MSG_DONTWAIT) <= 0)
		return give_up(resident, false);
	resident->deadline = 0;
	return QUERY_ANSWERED;
}

/* Waits for the answer to a question that was late, and drops it. */
static bool is_busy(struct resident *resident, uint64_t until)
{
	return resident->deadline && await(resident, until, &(char){ 0 }, 1) == QUERY_LATE;
}

static enum query_status ask(struct resident *resident, const struct query *query, void *answer,
			     size_t size)
{
	int plain[PACKET_FDS] = { query->fd ? *query->fd : -1, -1 };
	const int *fds = query->file.binary ? query->file.fds : plain;
	struct query_packet question;

	question.query = *query;
	resident->serial = query->file.serial;

	size_t length = stpcpy(question.text, query->text ?: "") + 1 - (char *)&question;

	if (query->bytes)
		length = (char *)mempcpy(question.text, query->bytes, query->size) -
			 (char *)&question;
	if (!resident->sandbox.pid &&
	    !sandbox_fork(&resident->sandbox,
			  &(struct sandbox_grant){ .memory = resident->memory }))
		serve(resident);
	if (!resident->sandbox.pid ||
	    !packet_send(resident->sandbox.socket, &question, length, fds))
		return give_up(resident, false);
	/* We wait for it, so it must get a CPU as readily as we do now. */
	setpriority(PRIO_PROCESS, resident->sandbox.pid, getpriority(PRIO_PROCESS, 0));
	resident->deadline = now_ns() + resident->limit_s * NS_PER_S;
	resident->service = query->service;
	return await(resident, query->urgent ? now_ns() + URGENT_NS : UINT64_MAX, answer, size);
}

enum query_status query_run(const struct query *query, void *answer, size_t size)
{
	struct binary *binary = query->file.binary;
	struct resident *resident = query->service ? &for_processes
				    : binary	   ? &for_tables
						   : &for_headers;
	enum query_status status = QUERY_FAILED;

	memset(answer, 0, size);
	if (query->size > QUERY_BYTES || (query->text && strlen(query->text) >= QUERY_BYTES))
		return QUERY_FAILED;
	if (sandbox_inside()) {
		query->answer(query, answer);
		return QUERY_ANSWERED;
	}
	if (is_busy(resident, query->urgent ? 0 : UINT64_MAX))
		return QUERY_LATE;
	for (int i = 0; i < TRIES && status == QUERY_FAILED; i++)
		if (!binary || suspect_of(query->file.serial)->failures < TRIES)
			status = ask(resident, query, answer, size);
	if (status == QUERY_FAILED && binary)
		query->file.warn(binary, resident->cause);
	else if (status == QUERY_FAILED)
		warning_once("%s could not be read, so names may be missing: %s.",
			     query->service ? "a process" : "a file", resident->cause);
	return status;
}

void query_stop_workers(bool busy_too)
{
	for (size_t i = 0; i < ARRAY_SIZE(residents); i++) {
		struct resident *resident = residents[i];

		if ((busy_too || !is_busy(resident, 0)) && resident->sandbox.pid) {
			sandbox_end(&resident->sandbox, false);
			resident->deadline = 0;
		}
	}
}

uint64_t query_workers_cpu_ns(void)
{
	uint64_t sum = 0;
	clockid_t clock;

	for (size_t i = 0; i < ARRAY_SIZE(residents); i++)
		if (residents[i]->sandbox.pid &&
		    !clock_getcpuclockid(residents[i]->sandbox.pid, &clock))
			sum += clock_ns(clock);
	return sum;
}
