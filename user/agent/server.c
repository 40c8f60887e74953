#include "agent/server.h"

#include <microhttpd.h>
#include <pthread.h>
#include <string.h>

#include "agent/peer.h"
#include "agent/scrapes.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/diag.h"

#define IDLE_SECONDS 10
/* For one connection's request line and headers. */
#define REQUEST_BYTES 16384
#define PPROF_MEDIA_TYPE "application/octet-stream"

static const char *const page_paths[PAGE_COUNT] = {
	[PAGE_METRICS] = "/metrics",
	[PAGE_JSON] = "/report.json",
	[PAGE_HTML] = "/report.html",
	[PAGE_PPROF] = "/pprof",
};

static const char index_page[] =
	"<!DOCTYPE html>\n<html lang=\"en\">\n<title>bpfc2c agent</title>\n"
	"<h1>bpfc2c agent " BPFC2C_VERSION "</h1>\n<ul>\n"
	"<li><a href=\"report.html\">report.html</a>: the latest interval's report\n"
	"<li><a href=\"report.json\">report.json</a>: the same, as JSON\n"
	"<li><a href=\"pprof\">pprof</a>: the same, for <code>go tool pprof</code>\n"
	"<li>pprof?seconds=N: the intervals that close in the next N seconds, for a scraper\n"
	"<li><a href=\"metrics\">metrics</a>: for Prometheus\n"
	"<li><a href=\"healthz\">healthz</a>: whether reports are still being made\n"
	"</ul>\n</html>\n";

struct server {
	struct MHD_Daemon *daemon;
	struct user_list allowed;
	struct scrapes scrapes;

	pthread_mutex_t lock; /* over the next two; never held during I/O */
	struct MHD_Response *pages[PAGE_COUNT];
	uint64_t deadline;

	/* The server's thread has these to itself. The oldest is first; scrapes are left out. */
	struct MHD_Connection *connections[MAX_CONNECTIONS];
	size_t connection_count;
};

static void add_headers(struct MHD_Response *response, const char *media_type)
{
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, media_type);
	MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
	MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
}

/* Takes over `body`, which is from malloc(). */
static struct MHD_Response *response_of(const char *media_type, char *body, size_t size)
{
	struct MHD_Response *response =
		MHD_create_response_from_buffer(size, body, MHD_RESPMEM_MUST_FREE);

	if (response)
		add_headers(response, media_type);
	else
		free(body);
	return response;
}

/* Takes over `body`. */
static enum MHD_Result reply(struct MHD_Connection *connection, unsigned int status,
			     const char *media_type, char *body, size_t size)
{
	struct MHD_Response *response = response_of(media_type, body, size);

	if (!response)
		return MHD_NO;

	enum MHD_Result result = MHD_queue_response(connection, status, response);

	MHD_destroy_response(response);
	return result;
}

#define reply_text(connection, status, ...)                                                   \
	({                                                                                    \
		char *text_ = xasprintf(__VA_ARGS__);                                         \
		reply(connection, status, "text/plain; charset=utf-8", text_, strlen(text_)); \
	})

static int socket_of(struct MHD_Connection *connection)
{
	return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static void forget_connection(struct server *server, const struct MHD_Connection *connection)
{
	size_t kept = 0;

	for (size_t i = 0; i < server->connection_count; i++)
		if (server->connections[i] != connection)
			server->connections[kept++] = server->connections[i];
	server->connection_count = kept;
}

static enum MHD_Result reply_health(struct server *server, struct MHD_Connection *connection)
{
	pthread_mutex_lock(&server->lock);

	bool well = now_ns() <= server->deadline;

	pthread_mutex_unlock(&server->lock);
	return well ? reply_text(connection, MHD_HTTP_OK, "ok\n")
		    : reply_text(connection, MHD_HTTP_SERVICE_UNAVAILABLE,
				 "reports have stopped coming; see the agent's log\n");
}

static enum MHD_Result reply_page(struct server *server, struct MHD_Connection *connection,
				  enum page_id page)
{
	enum MHD_Result result;

	pthread_mutex_lock(&server->lock);
	if (server->pages[page])
		result = MHD_queue_response(connection, MHD_HTTP_OK, server->pages[page]);
	else
		result =
			reply_text(connection, MHD_HTTP_SERVICE_UNAVAILABLE,
				   "no report yet; the first comes when the first interval ends\n");
	pthread_mutex_unlock(&server->lock);
	return result;
}

/* Gives 0 for a wrong value, and -1 if the request has none. */
static int requested_seconds(struct MHD_Connection *connection)
{
	const char *text = NULL;
	size_t length = 0;

	if (!MHD_lookup_connection_value_n(connection, MHD_GET_ARGUMENT_KIND, "seconds",
					   strlen("seconds"), &text, &length))
		return -1;
	if (!text || strspn(text, "0123456789") != length)
		return 0;

	unsigned long seconds = strtoul(text, NULL, 10);

	return seconds <= MAX_SCRAPE_SECONDS ? seconds : 0;
}

static enum MHD_Result start_scrape(struct server *server, struct MHD_Connection *connection,
				    const struct peer *peer, unsigned int seconds, void **state)
{
	if (!seconds)
		return reply_text(connection, MHD_HTTP_BAD_REQUEST,
				  "seconds must be a whole number from 1 to %d\n",
				  MAX_SCRAPE_SECONDS);

	const char *program = MHD_lookup_connection_value(connection, MHD_HEADER_KIND,
							  MHD_HTTP_HEADER_USER_AGENT);
	autofree char *client = xasprintf("%s %u %s", peer->address, peer->uid, program ?: "");

	*state = scrape_create(&server->scrapes, connection, client, seconds);
	if (!*state)
		return reply_text(connection, MHD_HTTP_SERVICE_UNAVAILABLE,
				  "at most %d requests can wait at once; try again later\n",
				  MAX_SCRAPES);
	forget_connection(server, connection);
	return MHD_YES;
}

static enum MHD_Result answer_scrape(struct MHD_Connection *connection, struct scrape *scrape)
{
	struct pprof_file result = scrape_take_result(scrape);

	if (!result.bytes)
		return reply_text(connection, MHD_HTTP_SERVICE_UNAVAILABLE,
				  "the intervals came to more than %d MB; ask for fewer seconds\n",
				  BACKLOG_BYTES >> 20);
	return reply(connection, MHD_HTTP_OK, PPROF_MEDIA_TYPE, result.bytes, result.size);
}

static enum MHD_Result route(struct server *server, struct MHD_Connection *connection,
			     const char *path, void **state)
{
	if (!strcmp(path, "/healthz"))
		return reply_health(server, connection);

	struct peer peer = peer_identify(socket_of(connection));
	int seconds = requested_seconds(connection);

	if (peer.kind == PEER_UNKNOWN)
		return reply_text(connection, MHD_HTTP_FORBIDDEN,
				  "cannot tell which user this is, so --allow-user cannot apply; "
				  "connect directly, with no address translation\n");
	if (peer.kind == PEER_LOCAL && !user_is_allowed(server->allowed, peer.uid))
		return reply_text(connection, MHD_HTTP_FORBIDDEN,
				  "user %u may not read the reports; use sudo, or start the agent "
				  "with --allow-user %u\n",
				  peer.uid, peer.uid);
	if (!strcmp(path, "/"))
		return reply(connection, MHD_HTTP_OK, "text/html; charset=utf-8",
			     xstrdup(index_page), strlen(index_page));
	if (!strcmp(path, page_paths[PAGE_PPROF]) && seconds >= 0)
		return start_scrape(server, connection, &peer, seconds, state);
	for (int page = 0; page < PAGE_COUNT; page++)
		if (!strcmp(path, page_paths[page]))
			return reply_page(server, connection, page);
	return reply_text(connection, MHD_HTTP_NOT_FOUND, "no such page; / lists them\n");
}

/* It answers or waits at the first call, when the headers are in, so a body is never read. */
static enum MHD_Result handle_request(void *context, struct MHD_Connection *connection,
				      const char *path, const char *method,
				      const char *version __attribute__((unused)),
				      const char *body __attribute__((unused)),
				      size_t *body_size __attribute__((unused)), void **state)
{
	if (*state)
		return answer_scrape(connection, *state);
	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return reply_text(connection, MHD_HTTP_METHOD_NOT_ALLOWED,
				  "the agent is read-only: use GET or HEAD\n");
	return route(context, connection, path, state);
}

static void end_request(void *context __attribute__((unused)),
			struct MHD_Connection *connection __attribute__((unused)), void **state,
			enum MHD_RequestTerminationCode why __attribute__((unused)))
{
	if (*state)
		scrape_destroy(take(*state));
}

/* The library then finds the socket dead, and cleans up. */
static void hang_up(struct server *server, struct MHD_Connection *connection)
{
	shutdown(socket_of(connection), SHUT_RDWR);
	forget_connection(server, connection);
}

static void track_connection(void *context, struct MHD_Connection *connection,
			     void **state __attribute__((unused)),
			     enum MHD_ConnectionNotificationCode event)
{
	struct server *server = context;

	if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
		forget_connection(server, connection);
		return;
	}
	if (server->connection_count == MAX_CONNECTIONS)
		hang_up(server, server->connections[0]);
	server->connections[server->connection_count++] = connection;
}

struct server *server_create(struct user_list allowed)
{
	struct server *server = xcalloc(1, sizeof(*server));

	server->allowed = allowed;
	pthread_mutex_init(&server->lock, NULL);
	if (!scrapes_init(&server->scrapes))
		return server;
	server_destroy(server);
	return NULL;
}

void server_destroy(struct server *server)
{
	if (server->daemon) {
		scrapes_close(&server->scrapes);
		MHD_stop_daemon(server->daemon);
	}
	scrapes_deinit(&server->scrapes);
	for (int page = 0; page < PAGE_COUNT; page++)
		if (server->pages[page])
			MHD_destroy_response(server->pages[page]);
	pthread_mutex_destroy(&server->lock);
	free(server);
}

int server_start(struct server *server, int listener)
{
	/* poll(), since an epoll set would be shared with each worker that is forked. */
	server->daemon = MHD_start_daemon(
		MHD_USE_POLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL,
		handle_request, server, MHD_OPTION_LISTEN_SOCKET, listener,
		MHD_OPTION_NOTIFY_CONNECTION, track_connection, server, MHD_OPTION_NOTIFY_COMPLETED,
		end_request, NULL, MHD_OPTION_CONNECTION_LIMIT, 2 * MAX_CONNECTIONS + MAX_SCRAPES,
		MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
		(size_t)REQUEST_BYTES, MHD_OPTION_END);
	return server->daemon ? 0 : fail("cannot start the HTTP server: %m");
}

void server_publish(struct server *server, enum page_id page, const char *media_type, char *body,
		    size_t size)
{
	struct MHD_Response *response = response_of(media_type, body, size);

	if (!response)
		return;
	pthread_mutex_lock(&server->lock);

	struct MHD_Response *old = take_or(server->pages[page], response);

	pthread_mutex_unlock(&server->lock);
	/* Responses are counted references. */
	if (old)
		MHD_destroy_response(old);
}

void server_add_interval(struct server *server, struct pprof_file interval)
{
	backlog_add(&server->scrapes.backlog, interval, now_ns());
}

void server_expect_report(struct server *server, uint64_t deadline)
{
	pthread_mutex_lock(&server->lock);
	server->deadline = deadline;
	pthread_mutex_unlock(&server->lock);
}
