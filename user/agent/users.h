/*
 * The local users whom the agent serves. A name is looked up each time that it matters, so it may
 * belong to a user who is created, or deleted, while the agent runs. Any thread may call these.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* What --allow-user was given: names, or uids in decimal. */
struct user_list {
	char *const *names;
	size_t count;
};

/* False if there is no such user. A number needs no account. */
bool user_find(const char *name, uid_t *uid);

/* Whether the user is root, the agent's own, or listed. */
bool user_is_allowed(struct user_list allowed, uid_t uid);
