/*
 * Linked into the static binary only. It carries its own C library, so it must never load the
 * host's shared objects, which belong to another one.
 */
#include <nss.h>
#include <stddef.h>

/* Users, groups and hosts come from the look-ups that are built into the C library. */
__attribute__((constructor)) static void use_builtin_name_services(void)
{
	__nss_configure_lookup("passwd", "files");
	__nss_configure_lookup("group", "files");
	__nss_configure_lookup("initgroups", "files");
	__nss_configure_lookup("hosts", "files dns");
}

/* Takes the place of dlopen(), by ld's --wrap. Only the debuginfod client is loaded that way. */
void *__wrap_dlopen(const char *file, int mode);

void *__wrap_dlopen(const char *file, int mode)
{
	(void)file;
	(void)mode;
	return NULL;
}
