#include "agent/users.h"

#include <pwd.h>
#include <string.h>

#include "base/alloc.h"

#define ACCOUNT_BYTES 16384

bool user_find(const char *name, uid_t *uid)
{
	struct passwd account, *found = NULL;
	char strings[ACCOUNT_BYTES];

	if (*name && !name[strspn(name, "0123456789")]) {
		unsigned long number = strtoul(name, NULL, 10);

		*uid = number;
		return number < (uid_t)-1;
	}
	if (getpwnam_r(name, &account, strings, sizeof(strings), &found) || !found)
		return false;
	*uid = found->pw_uid;
	return true;
}

bool user_is_allowed(struct user_list allowed, uid_t uid)
{
	uid_t listed;

	if (!uid || uid == geteuid())
		return true;
	for (size_t i = 0; i < allowed.count; i++)
		if (user_find(allowed.names[i], &listed) && listed == uid)
			return true;
	return false;
}
