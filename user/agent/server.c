#include "agent/server.h"

#include <microhttpd.h>
#include <pthread.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/diag.h"

#define IDLE_SECONDS 10
/* For one connection's request line and headers. */
#define REQUEST_BYTES 16384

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
	"<li><a href=\"metrics\">metrics</a>: for Prometheus\n"
	"<li><a href=\"healthz\">healthz</a>: whether reports are still being made\n"
	"</ul>\n</html>\n";

struct server {
	struct MHD_Daemon *daemon;

	pthread_mutex_t lock; /* over the next two; never held during I/O */
	struct MHD_Response *pages[PAGE_COUNT];
	uint64_t deadline;

	/* The server's thread has these to itself. The oldest is first. */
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

static enum MHD_Result reply(struct MHD_Connection *connection, unsigned int status,
			     const char *media_type, const char *constant)
{
	struct MHD_Response *response = MHD_create_response_from_buffer(
		strlen(constant), (void *)constant, MHD_RESPMEM_PERSISTENT);

	if (!response)
		return MHD_NO;
	add_headers(response, media_type);

	enum MHD_Result result = MHD_queue_response(connection, status, response);

	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result reply_text(struct MHD_Connection *connection, unsigned int status,
				  const char *constant)
{
	return reply(connection, status, "text/plain; charset=utf-8", constant);
}

static enum MHD_Result route(const struct server *server, struct MHD_Connection *connection,
			     const char *path)
{
	if (!strcmp(path, "/"))
		return reply(connection, MHD_HTTP_OK, "text/html; charset=utf-8", index_page);
	if (!strcmp(path, "/healthz"))
		return now_ns() <= server->deadline
			       ? reply_text(connection, MHD_HTTP_OK, "ok\n")
			       : reply_text(connection, MHD_HTTP_SERVICE_UNAVAILABLE,
					    "reports have stopped coming; see the agent's log\n");
	for (int page = 0; page < PAGE_COUNT; page++) {
		if (strcmp(path, page_paths[page]) != 0)
			continue;
		if (server->pages[page])
			return MHD_queue_response(connection, MHD_HTTP_OK, server->pages[page]);
		return reply_text(connection, MHD_HTTP_SERVICE_UNAVAILABLE,
				  "no report yet; the first comes when the first interval ends\n");
	}
	return reply_text(connection, MHD_HTTP_NOT_FOUND, "no such page; / lists them\n");
}

/* It answers at the first call, when the headers are in, so a body is never read. */
static enum MHD_Result handle_request(void *context, struct MHD_Connection *connection,
				      const char *path, const char *method,
				      const char *version __attribute__((unused)),
				      const char *body __attribute__((unused)),
				      size_t *body_size __attribute__((unused)),
				      void **state __attribute__((unused)))
{
	struct server *server = context;

	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return reply_text(connection, MHD_HTTP_METHOD_NOT_ALLOWED,
				  "the agent is read-only: use GET or HEAD\n");
	pthread_mutex_lock(&server->lock);

	enum MHD_Result result = route(server, connection, path);

	pthread_mutex_unlock(&server->lock);
	return result;
}

static void forget_connection(struct server *server, const struct MHD_Connection *connection)
{
	size_t kept = 0;

	for (size_t i = 0; i < server->connection_count; i++)
		if (server->connections[i] != connection)
			server->connections[kept++] = server->connections[i];
	server->connection_count = kept;
}

/* The library then finds the socket dead, and cleans up. */
static void hang_up(struct server *server, struct MHD_Connection *connection)
{
	shutdown(MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
		 SHUT_RDWR);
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

struct server *server_create(void)
{
	struct server *server = xcalloc(1, sizeof(*server));

	pthread_mutex_init(&server->lock, NULL);
	return server;
}

void server_destroy(struct server *server)
{
	if (server->daemon)
		MHD_stop_daemon(server->daemon);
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
		MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, handle_request, server,
		MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_NOTIFY_CONNECTION, track_connection,
		server, MHD_OPTION_CONNECTION_LIMIT, 2 * MAX_CONNECTIONS,
		MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
		(size_t)REQUEST_BYTES, MHD_OPTION_END);
	return server->daemon ? 0 : fail("cannot start the HTTP server: %m");
}

void server_publish(struct server *server, enum page_id page, const char *media_type, char *body,
		    size_t size)
{
	struct MHD_Response *response =
		MHD_create_response_from_buffer(size, body, MHD_RESPMEM_MUST_FREE);

	if (!response) {
		free(body);
		return;
	}
	add_headers(response, media_type);
	pthread_mutex_lock(&server->lock);

	struct MHD_Response *old = take_or(server->pages[page], response);

	pthread_mutex_unlock(&server->lock);
	/* Responses are counted references. */
	if (old)
		MHD_destroy_response(old);
}

void server_expect_report(struct server *server, uint64_t deadline)
{
	pthread_mutex_lock(&server->lock);
	server->deadline = deadline;
	pthread_mutex_unlock(&server->lock);
}
