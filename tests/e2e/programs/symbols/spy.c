/*
 * Preloaded into bpfc2c. It says when the main process hands a file to libelf, or reads one as a
 * stream. SPY=no-seccomp and SPY=hang also make workers fail. With SPY=await-periods, the first
 * to open DWARF goes on only once three more periods have begun.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <elfutils/libdw.h>
#include <errno.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#define REAL(function) ((typeof(&(function)))dlsym(RTLD_NEXT, #function))

static pid_t main_pid;
static const char *mode;
static volatile struct {
	unsigned int periods, awaited;
} * shared;

__attribute__((constructor)) static void begin(void)
{
	main_pid = getpid();
	mode = getenv("SPY") ?: "";
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	unsetenv("LD_PRELOAD");
}

static void tell(int fd)
{
	char link[32], path[4096] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (getpid() == main_pid && readlink(link, path, sizeof(path) - 1) > 0)
		fprintf(stderr, "main process parses %s\n", path);
}

Elf *elf_begin(int fildes, Elf_Cmd cmd, Elf *ref)
{
	tell(fildes);
	return REAL(elf_begin)(fildes, cmd, ref);
}

FILE *fdopen(int fd, const char *modes)
{
	tell(fd);
	return REAL(fdopen)(fd, modes);
}

int seccomp_load(scmp_filter_ctx ctx)
{
	return strcmp(mode, "no-seccomp") ? REAL(seccomp_load)(ctx) : -ENOSYS;
}

/* Each period starts by asking for the name of the host. */
int uname(struct utsname *name)
{
	shared->periods++;
	return REAL(uname)(name);
}

Dwarf *dwarf_begin_elf(Elf *elf, Dwarf_Cmd cmd, Elf_Scn *scngrp)
{
	if (!shared->awaited)
		shared->awaited = shared->periods + 3;
	while (!strcmp(mode, "await-periods") && shared->periods < shared->awaited)
		continue;
	return REAL(dwarf_begin_elf)(elf, cmd, scngrp);
}

Dwarf_CFI *dwarf_getcfi_elf(Elf *elf)
{
	while (!strcmp(mode, "hang"))
		continue;
	return REAL(dwarf_getcfi_elf)(elf);
}
