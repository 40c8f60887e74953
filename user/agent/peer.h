/* Who is at the other end of a TCP connection. */
#pragma once

#include <netinet/in.h>
#include <sys/types.h>

enum peer_kind {
	PEER_UNKNOWN, /* it may be on this host, but the kernel names no owner */
	PEER_LOCAL,
	PEER_REMOTE, /* on another host, or in another network namespace */
};

struct peer {
	enum peer_kind kind;
	uid_t uid; /* of a local peer: the user who made its socket */
	char address[INET6_ADDRSTRLEN];
};

/* `connection` is a socket that was accepted. Any thread may call it. */
struct peer peer_identify(int connection);
