#include "agent/peer.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <stddef.h>
#include <string.h>

#include "agent/listener.h"
#include "base/alloc.h"

#define ADDRESS_WORDS 4

/* One end of a connection, in network byte order. */
struct end {
	int family;
	uint32_t address[ADDRESS_WORDS];
	size_t size; /* of the address, in bytes */
	in_port_t port;
	uint32_t interface; /* of a link-local address */
};

/* An IPv6 socket may stand at either end of an IPv4 connection, so mapped addresses are undone. */
static struct end end_of(const union endpoint *endpoint)
{
	const struct sockaddr_in6 *v6 = &endpoint->v6;

	if (endpoint->any.sa_family == AF_INET)
		return (struct end){ AF_INET,
				     { endpoint->v4.sin_addr.s_addr },
				     sizeof(struct in_addr),
				     .port = endpoint->v4.sin_port };
	if (IN6_IS_ADDR_V4MAPPED(&v6->sin6_addr))
		return (struct end){ AF_INET,
				     { v6->sin6_addr.s6_addr32[3] },
				     sizeof(struct in_addr),
				     .port = v6->sin6_port };

	struct end end = { AF_INET6, .size = sizeof(v6->sin6_addr), .port = v6->sin6_port,
			   .interface = v6->sin6_scope_id };

	memcpy(end.address, &v6->sin6_addr, end.size);
	return end;
}

/* Sends one netlink request, and copies the start of the answer. Returns 0 or an errno. */
static int ask_kernel(int protocol, const struct nlmsghdr *request, void *answer, size_t size)
{
	autoclose int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, protocol);
	struct {
		struct nlmsghdr header;
		union {
			int error;
			char bytes[sizeof(struct inet_diag_msg)];
		};
	} reply;

	/* Once connected to the kernel, the socket takes no process's messages. */
	if (fd < 0 ||
	    connect(fd, (struct sockaddr *)&(struct sockaddr_nl){ .nl_family = AF_NETLINK },
		    sizeof(struct sockaddr_nl)) ||
	    send(fd, request, request->nlmsg_len, 0) < 0)
		return errno;

	ssize_t length = recv(fd, &reply, sizeof(reply), MSG_DONTWAIT);

	if (length >= (ssize_t)NLMSG_LENGTH(sizeof(int)) && reply.header.nlmsg_type == NLMSG_ERROR)
		return -reply.error ?: EPROTO;
	if (length < (ssize_t)NLMSG_LENGTH(size))
		return EPROTO;
	memcpy(answer, reply.bytes, size);
	return 0;
}

/* True only if the kernel says that packets for the address do not stay on this host. */
static bool is_remote(const struct end *end)
{
	struct {
		struct nlmsghdr header;
		struct rtmsg route;
		struct rtattr interface_header;
		uint32_t interface;
		struct rtattr address_header;
		uint32_t address[ADDRESS_WORDS];
	} request = {
		.header = { offsetof(typeof(request), address) + end->size, RTM_GETROUTE,
			    .nlmsg_flags = NLM_F_REQUEST },
		.route = { .rtm_family = end->family },
		.interface_header = { RTA_LENGTH(sizeof(uint32_t)), RTA_OIF },
		.interface = end->interface,
		.address_header = { RTA_LENGTH(end->size), RTA_DST },
	};
	struct rtmsg route = {};

	memcpy(request.address, end->address, end->size);

	int error = ask_kernel(NETLINK_ROUTE, &request.header, &route, sizeof(route));

	/* Under policy routing, a remote address may have no route but from our own. */
	return error ? error == ENETUNREACH || error == EHOSTUNREACH
		     : route.rtm_type == RTN_UNICAST;
}

/*
 * A socket that was closed has no inode, and may be given as root's. Where a connection is gone,
 * the kernel offers a listener on its port instead.
 */
static bool has_owner(unsigned int state, unsigned long inode)
{
	return inode && state != TCP_LISTEN;
}

/* One look-up in the kernel's hash table, however many sockets the host has. */
static bool owner_by_netlink(const struct end *theirs, const struct end *ours, uid_t *uid)
{
	struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 query;
	} request = {
		.header = { sizeof(request), SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST },
		.query = { theirs->family, IPPROTO_TCP,
			   .id = { theirs->port, ours->port, .idiag_if = theirs->interface,
				   .idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } } },
	};
	struct inet_diag_msg found = {};

	memcpy(request.query.id.idiag_src, theirs->address, theirs->size);
	memcpy(request.query.id.idiag_dst, ours->address, ours->size);
	if (ask_kernel(NETLINK_SOCK_DIAG, &request.header, &found, sizeof(found)))
		return false;
	*uid = found.idiag_uid;
	return has_owner(found.idiag_state, found.idiag_inode);
}

/* As the kernel prints it in the table of `family`. */
static char *end_text(const struct end *end, int family)
{
	const uint32_t *words = end->address;

	if (family == AF_INET)
		return xasprintf("%08X:%04X", words[0], ntohs(end->port));
	if (end->family == AF_INET)
		return xasprintf("%016X%08X%08X:%04X", 0, htonl(0xffff), words[0],
				 ntohs(end->port));
	return xasprintf("%08X%08X%08X%08X:%04X", words[0], words[1], words[2], words[3],
			 ntohs(end->port));
}

/* Slow where sockets are many, but it needs no tcp_diag module, and sees those bound to a device.
 */
static bool owner_in_table(int family, const struct end *theirs, const struct end *ours, uid_t *uid)
{
	autofclose FILE *table =
		fopen(family == AF_INET ? "/proc/net/tcp" : "/proc/net/tcp6", "re");
	autofree char *from = end_text(theirs, family), *to = end_text(ours, family);
	autofree char *wanted = xasprintf(": %s %s ", from, to), *line = NULL;
	size_t size = 0;

	while (table && getline(&line, &size, table) > 0) {
		const char *match = strstr(line, wanted);
		unsigned long inode;
		unsigned int state;

		if (match &&
		    sscanf(match + strlen(wanted), "%x %*s %*s %*s %u %*d %lu", &state, uid,
			   &inode) == 3 &&
		    has_owner(state, inode))
			return true;
	}
	return false;
}

struct peer peer_identify(int connection)
{
	struct peer peer = { .kind = PEER_UNKNOWN };
	union endpoint address = {}, own = {};

	if (getpeername(connection, &address.any, &(socklen_t){ sizeof(address) }) ||
	    getsockname(connection, &own.any, &(socklen_t){ sizeof(own) }))
		return peer;

	struct end theirs = end_of(&address), ours = end_of(&own);

	inet_ntop(theirs.family, theirs.address, peer.address, sizeof(peer.address));
	if (!endpoint_is_loopback(&own) && memcmp(theirs.address, ours.address, ours.size) != 0 &&
	    is_remote(&theirs))
		peer.kind = PEER_REMOTE;
	else if (owner_by_netlink(&theirs, &ours, &peer.uid) ||
		 (theirs.family == AF_INET && owner_in_table(AF_INET, &theirs, &ours, &peer.uid)) ||
		 owner_in_table(AF_INET6, &theirs, &ours, &peer.uid))
		peer.kind = PEER_LOCAL;
	return peer;
}
