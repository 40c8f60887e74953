#include "runtime/remote.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "symbols/sandbox/query.h"

enum operation {
	ASK_OPEN,
	ASK_CODE,
	ASK_METHOD,
	ASK_OBJECT,
	ASK_TYPE,
};

struct question {
	struct remote remote;
	enum operation operation;
	uint64_t round; /* the worker keeps its pages for as long as this stays the same */
	union {
		uint64_t symbols[MOST_RUNTIME_SYMBOLS];
		uint64_t subject;
		struct snapshot snapshot;
	};
};

_Static_assert(sizeof(struct runtime_type) <= QUERY_BYTES, "runtime_type");

/* The worker's pages, and its end of the socket over which it asks for more. */
static struct {
	struct memory memory;
	uint64_t round;
	int socket;
} worker;

static bool fetch_page(struct memory *memory, uint64_t address, uint8_t bytes[MEMORY_PAGE])
{
	int fds[PACKET_FDS];
	struct {
		uint8_t bytes[MEMORY_PAGE], readable;
	} reply = {};

	(void)memory;
	if (send(worker.socket, &address, sizeof(address), MSG_NOSIGNAL) > 0)
		packet_receive(worker.socket, &reply, sizeof(reply), fds);
	memcpy(bytes, reply.bytes, MEMORY_PAGE);
	return reply.readable;
}

#define USED_SIZE(answer) ((size_t)((answer)->text.bytes + (answer)->text.used - (char *)(answer)))

static size_t answer_question(const struct query *query, void *answer)
{
	struct question question;
	const struct runtime_state *state = &question.remote.state;
	struct memory *memory = &worker.memory;

	memcpy(&question, query->text, sizeof(question));
	if (worker.round != question.round) {
		memory_deinit(memory);
		memory_init(memory, fetch_page);
	}
	worker.round = question.round;
	worker.socket = *query->fd;

	const struct runtime *runtime = question.remote.runtime;

	switch (question.operation) {
	case ASK_OPEN:
		runtime->open(memory, question.symbols, answer);
		return sizeof(struct runtime_opening);
	case ASK_OBJECT:
		runtime->object(state, memory, &question.snapshot, answer);
		return sizeof(struct runtime_object);
	case ASK_TYPE:
		runtime->type(state, memory, question.subject, answer);
		return USED_SIZE((struct runtime_type *)answer);
	default:
		(question.operation == ASK_CODE ? runtime->code : runtime->method)(
			state, memory, question.subject, answer);
		return USED_SIZE((struct runtime_code *)answer);
	}
}

bool remote_read(struct remote *remote, uint64_t address, void *bytes, size_t size)
{
	struct iovec ours = { bytes, size }, theirs = { (void *)address, size };
	ssize_t copied = process_vm_readv((pid_t)remote->pid, &ours, 1, &theirs, 1, 0);

	if (copied < 0 && errno != EFAULT)
		remote->error = errno;
	return copied == (ssize_t)size;
}

struct page_service {
	struct query_service service;
	struct remote *remote;
	unsigned int fetches;
};

/* A reply of one byte says that the page cannot be had. */
static void serve_page(struct query_service *service)
{
	struct page_service *pages = (struct page_service *)service;
	uint8_t reply[MEMORY_PAGE + 1] = { [MEMORY_PAGE] = true };
	uint64_t address = 0;

	if (recv(service->fd, &address, sizeof(address), MSG_DONTWAIT) <= 0)
		return;

	bool readable = pages->fetches++ < MOST_FETCHES &&
			remote_read(pages->remote, address, reply, MEMORY_PAGE);

	send(service->fd, reply, readable ? sizeof(reply) : 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void ask(struct remote *remote, uint64_t time, struct question *question, void *answer,
		size_t size)
{
	/* There is one worker, and these say what its pages are. */
	static uint64_t round_start;
	static uint32_t round_pid, round_fetches;
	int sockets[2];

	memset(answer, 0, size);
	remote->error = 0;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
		return;
	if (time >= round_start || round_pid != remote->pid || round_fetches >= MOST_FETCHES) {
		round_start = now_ns();
		round_pid = remote->pid;
		round_fetches = 0;
	}

	struct page_service pages = { { sockets[0], serve_page }, .remote = remote };

	question->remote = *remote;
	question->round = round_start;
	query_run(&(struct query){ answer_question, .fd = &sockets[1], .bytes = question,
				   .size = sizeof(*question), .service = &pages.service },
		  answer, size);
	/* A page that is missing because the process has gone must be asked for again. */
	round_fetches += remote->error ? MOST_FETCHES : pages.fetches;
	close(sockets[0]);
	close(sockets[1]);
}

void remote_open(struct remote *remote, const uint64_t symbols[MOST_RUNTIME_SYMBOLS],
		 struct runtime_opening *opening)
{
	struct question question = { .operation = ASK_OPEN };

	memcpy(question.symbols, symbols, sizeof(question.symbols));
	ask(remote, UINT64_MAX, &question, opening, sizeof(*opening));
	opening->missing[sizeof(opening->missing) - 1] = '\0';
	remote->state = opening->state;
}

/* The answer ends with its text. */
static void *trimmed_copy(const void *answer, struct answer_text *text)
{
	size_t size = (char *)text - (const char *)answer + answer_text_seal(text);

	return memcpy(xreallocarray(NULL, size, 1), answer, size);
}

struct runtime_code *remote_code(struct remote *remote, uint64_t time, uint64_t address,
				 bool is_method)
{
	struct question question = { .operation = is_method ? ASK_METHOD : ASK_CODE,
				     .subject = address };
	struct runtime_code code;

	ask(remote, time, &question, &code, sizeof(code));
	code.frame_count = MIN(code.frame_count, MOST_RUNTIME_FRAMES);
	if (address < code.from || address >= code.to || !code.frame_count)
		return NULL;
	if (address < code.start || address >= code.end)
		code.start = code.end = 0;
	return trimmed_copy(&code, &code.text);
}

struct runtime_object remote_object(struct remote *remote, const struct snapshot *snapshot)
{
	struct question question = { .operation = ASK_OBJECT, .snapshot = *snapshot };
	struct runtime_object object;

	ask(remote, snapshot->time, &question, &object, sizeof(object));
	if (snapshot->address < object.start || snapshot->address - object.start >= object.size ||
	    object.size > LARGEST_RUNTIME_OBJECT)
		return (struct runtime_object){};
	return object;
}

struct runtime_type *remote_type(struct remote *remote, uint64_t time, uint64_t id)
{
	struct question question = { .operation = ASK_TYPE, .subject = id };
	struct runtime_type type;

	ask(remote, time, &question, &type, sizeof(type));
	type.member_count = MIN(type.member_count, MOST_RUNTIME_MEMBERS);
	return type.name ? trimmed_copy(&type, &type.text) : NULL;
}
