#include "probe.h"

#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

static sigjmp_buf resume;
static volatile unsigned long fault_ip, fault_address;

void *trap_page(void)
{
	static void *page;

	if (!page)
		page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return page;
}

static void on_fault(int signal, siginfo_t *info, void *context)
{
	fault_ip = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
	fault_address = (unsigned long)info->si_addr;
	siglongjmp(resume, signal);
}

void expect_access(void (*code)(void), const char *name)
{
	sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO },
		  NULL);
	if (!sigsetjmp(resume, 1)) {
		code();
		fprintf(stderr, "no access for %s\n", name);
		exit(1);
	}
	printf("%lx %lx 0 %s\n", fault_ip, fault_address, name);
}

void expect_global(const volatile void *address, unsigned long size, const char *name)
{
	printf("0 %lx %lu %s\n", (unsigned long)address, size, name);
}

void wait_to_be_examined(void)
{
	puts("end");
	fflush(stdout);
	getchar();
}
