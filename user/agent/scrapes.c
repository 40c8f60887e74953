#include "agent/scrapes.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "base/diag.h"

#define LAST_ANSWER_SECONDS 2

struct scrape {
	struct scrapes *scrapes;
	struct MHD_Connection *connection;
	int socket;
	struct cursor *cursor;
	uint64_t deadline;
	pthread_t thread;
	struct pprof_file result;
};

int scrapes_init(struct scrapes *scrapes)
{
	*scrapes = (struct scrapes){ .closing_fd = eventfd(0, EFD_CLOEXEC),
				     .lock = PTHREAD_MUTEX_INITIALIZER,
				     .changed = PTHREAD_COND_INITIALIZER };
	backlog_init(&scrapes->backlog);
	return scrapes->closing_fd < 0 ? fail("cannot start the HTTP server: %m") : 0;
}

void scrapes_deinit(struct scrapes *scrapes)
{
	close_indirect(&scrapes->closing_fd);
	backlog_deinit(&scrapes->backlog);
}

void scrapes_close(struct scrapes *scrapes)
{
	struct timespec limit;

	pthread_mutex_lock(&scrapes->lock);
	scrapes->closing = true;
	eventfd_write(scrapes->closing_fd, 1);
	while (scrapes->suspended)
		pthread_cond_wait(&scrapes->changed, &scrapes->lock);
	clock_gettime(CLOCK_MONOTONIC, &limit);
	limit.tv_sec += LAST_ANSWER_SECONDS;
	while (scrapes->unanswered &&
	       !pthread_cond_clockwait(&scrapes->changed, &scrapes->lock, CLOCK_MONOTONIC, &limit))
		;
	pthread_mutex_unlock(&scrapes->lock);
}

/* False if the client hung up, which the library does not notice while it is set aside. */
static bool wait_for_deadline(const struct scrape *scrape)
{
	struct pollfd events[] = { { scrape->socket, .events = POLLRDHUP },
				   { scrape->scrapes->closing_fd, .events = POLLIN } };

	for (uint64_t now; (now = now_ns()) < scrape->deadline;)
		if (poll(events, ARRAY_SIZE(events), (scrape->deadline - now) / NS_PER_MS + 1) > 0)
			break;
	return !events[0].revents;
}

static void *run_scrape(void *context)
{
	struct scrape *scrape = context;
	struct scrapes *scrapes = scrape->scrapes;
	struct pprof_file result = {};

	if (wait_for_deadline(scrape)) {
		result = backlog_finish(&scrapes->backlog, scrape->cursor, now_ns());
	} else {
		backlog_abandon(&scrapes->backlog, scrape->cursor);
		shutdown(scrape->socket, SHUT_RDWR);
	}
	pthread_mutex_lock(&scrapes->lock);
	scrape->result = result;
	MHD_resume_connection(scrape->connection);
	scrapes->suspended--;
	pthread_cond_signal(&scrapes->changed);
	pthread_mutex_unlock(&scrapes->lock);
	return NULL;
}

/* The caller has the lock, so the thread cannot resume the connection before it is suspended. */
static bool start(struct scrape *scrape, const char *client)
{
	struct scrapes *scrapes = scrape->scrapes;

	if (scrapes->closing || scrapes->unanswered == MAX_SCRAPES)
		return false;
	scrape->cursor = backlog_begin(&scrapes->backlog, client, now_ns());
	if (pthread_create(&scrape->thread, NULL, run_scrape, scrape)) {
		backlog_abandon(&scrapes->backlog, scrape->cursor);
		return false;
	}
	MHD_suspend_connection(scrape->connection);
	scrapes->suspended++;
	scrapes->unanswered++;
	return true;
}

struct scrape *scrape_create(struct scrapes *scrapes, struct MHD_Connection *connection,
			     const char *client, unsigned int seconds)
{
	autofree struct scrape *scrape = xcalloc(1, sizeof(*scrape));

	*scrape = (struct scrape){
		.scrapes = scrapes,
		.connection = connection,
		.socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)
				  ->connect_fd,
		.deadline = now_ns() + seconds * NS_PER_S,
	};
	pthread_mutex_lock(&scrapes->lock);

	bool started = start(scrape, client);

	pthread_mutex_unlock(&scrapes->lock);
	return started ? take(scrape) : NULL;
}

struct pprof_file scrape_take_result(struct scrape *scrape)
{
	return take_or(scrape->result, (struct pprof_file){});
}

void scrape_destroy(struct scrape *scrape)
{
	struct scrapes *scrapes = scrape->scrapes;

	pthread_join(scrape->thread, NULL);
	free(scrape->result.bytes);
	free(scrape);
	pthread_mutex_lock(&scrapes->lock);
	scrapes->unanswered--;
	pthread_cond_signal(&scrapes->changed);
	pthread_mutex_unlock(&scrapes->lock);
}
