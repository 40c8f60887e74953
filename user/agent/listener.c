#include "agent/listener.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdint.h>
#include <string.h>

#include "base/alloc.h"
#include "base/diag.h"

#define BACKLOG 128

static bool parse_port(const char *text, in_port_t *port)
{
	unsigned long number = strtoul(text, NULL, 10);

	*port = htons(number);
	return *text && !text[strspn(text, "0123456789")] && number <= UINT16_MAX;
}

static bool parse_host(union endpoint *endpoint, char *host, in_port_t port)
{
	size_t length = strlen(host);

	if (length > 2 && host[0] == '[' && host[length - 1] == ']') {
		host[length - 1] = '\0';
		endpoint->v6 = (struct sockaddr_in6){ .sin6_family = AF_INET6, .sin6_port = port };
		return inet_pton(AF_INET6, host + 1, &endpoint->v6.sin6_addr) == 1;
	}
	endpoint->v4 = (struct sockaddr_in){ .sin_family = AF_INET,
					     .sin_port = port,
					     .sin_addr = { htonl(INADDR_LOOPBACK) } };
	return !length || !strcasecmp(host, "localhost") ||
	       inet_pton(AF_INET, host, &endpoint->v4.sin_addr) == 1;
}

int endpoint_parse(union endpoint *endpoint, const char *text)
{
	const char *colon = strrchr(text, ':');
	autofree char *host = xstrndup(text, colon ? colon - text : 0);
	in_port_t port;

	if (parse_port(colon ? colon + 1 : text, &port) && parse_host(endpoint, host, port))
		return 0;
	return fail(
		"--listen: '%s' is not a numeric address and a port; try 127.0.0.1:%s or [::1]:%s",
		text, DEFAULT_PORT, DEFAULT_PORT);
}

char *endpoint_text(const union endpoint *endpoint)
{
	char host[INET6_ADDRSTRLEN];

	if (endpoint->any.sa_family == AF_INET6)
		return xasprintf("[%s]:%u",
				 inet_ntop(AF_INET6, &endpoint->v6.sin6_addr, host, sizeof(host)),
				 ntohs(endpoint->v6.sin6_port));
	return xasprintf("%s:%u", inet_ntop(AF_INET, &endpoint->v4.sin_addr, host, sizeof(host)),
			 ntohs(endpoint->v4.sin_port));
}

bool endpoint_is_loopback(const union endpoint *endpoint)
{
	const struct in6_addr *v6 = &endpoint->v6.sin6_addr;
	bool is_v6 = endpoint->any.sa_family == AF_INET6;

	if (is_v6 && !IN6_IS_ADDR_V4MAPPED(v6))
		return IN6_IS_ADDR_LOOPBACK(v6);

	in_addr_t v4 = is_v6 ? v6->s6_addr32[3] : endpoint->v4.sin_addr.s_addr;

	return ntohl(v4) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

int listener_open(union endpoint *endpoint)
{
	autofree char *text = endpoint_text(endpoint);
	int family = endpoint->any.sa_family;
	socklen_t size = family == AF_INET6 ? sizeof(endpoint->v6) : sizeof(endpoint->v4);
	autoclose int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	/* SO_REUSEADDR lets a restarted agent have the port at once. */
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, &endpoint->any, size) || listen(fd, BACKLOG) ||
	    getsockname(fd, &endpoint->any, &size))
		return fail("cannot listen on %s: %s; --listen chooses another address or port",
			    text, strerror(errno));
	return take_fd(fd);
}
