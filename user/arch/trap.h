/* A system call that seccomp has turned into a signal, as the handler's context holds it. */
#pragma once

#include <linux/audit.h>
#include <ucontext.h>

#define NATIVE_AUDIT_ARCH AUDIT_ARCH_X86_64

/* Numbers from here on belong to a second calling convention, x32. */
#define NATIVE_SYSCALL_LIMIT 0x40000000

/* One of the first three arguments. */
static inline long trap_argument(const ucontext_t *context, int index)
{
	static const int registers[] = { REG_RDI, REG_RSI, REG_RDX };

	return context->uc_mcontext.gregs[registers[index]];
}

/* Sets what the call returns: a negative errno if it failed. */
static inline void trap_return(ucontext_t *context, long result)
{
	context->uc_mcontext.gregs[REG_RAX] = result;
}
