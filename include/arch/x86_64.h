/* What BPF knows of x86-64, and the part of that which user/arch/x86_64/ shares. */
#pragma once

#include "registers.h"

#define LINE_SIZE 64
#define RED_ZONE 128
#define KERNEL_BIT (1ULL << 63)
#define PLT_STUB_SIZE 16

enum {
	RAX,
	RDX,
	RCX,
	RBX,
	RSI,
	RDI,
	RBP,
	RSP,
	R8,
	R9,
	R15 = 15,
	RIP, /* only in unwind tables */
};

enum {
	FLAG_CARRY = 1,
	FLAG_PARITY = 2,
	FLAG_ZERO = 4,
	FLAG_SIGN = 8,
	FLAG_OVERFLOW = 16,
};

static inline unsigned int flag_state(unsigned long eflags)
{
	return (eflags & 1) | (eflags >> 1 & 2) | (eflags >> 4 & 12) | (eflags >> 7 & 16);
}

/* The flag state after `cmp`, or else `test`, of two operands of `size` bytes. */
static inline unsigned int comparison_flag_state(unsigned long left, unsigned long right,
						 unsigned int size, int subtracts)
{
	unsigned int spare = (64 - size * 8) & 63;
	unsigned long a = left << spare, b = right << spare, result = subtracts ? a - b : a & b;
	unsigned long low = result >> spare;
	unsigned int state = (result ? 0 : FLAG_ZERO) | (result >> 63) * FLAG_SIGN;

	/* The constant has a bit for each four-bit number with an even count of ones. */
	state |= (0x9669 >> ((low ^ low >> 4) & 15) & 1) * FLAG_PARITY;
	if (subtracts)
		state |=
			(a < b ? FLAG_CARRY : 0) | (((a ^ b) & (a ^ result)) >> 63) * FLAG_OVERFLOW;
	return state;
}

#ifdef __bpf__
/* The smallest page. */
#define PAGE_SIZE 4096
/* The bytes by which a call lowers the stack pointer. */
#define CALL_PUSHES 8

/* Kernel types, as in vmlinux/kernel.h. */
typedef struct {
	__u64 ctx_id;
} __attribute__((preserve_access_index)) mm_context_t;

struct thread_struct {
	unsigned long fsbase;
} __attribute__((preserve_access_index));

/*
 * A number for a struct mm_struct that is never reused while the host is up. The first takes a
 * pointer that the verifier knows, and the second any.
 */
#define own_mm_id(mm) ((mm)->context.ctx_id)
#define mm_id(mm) BPF_CORE_READ(mm, context.ctx_id)

/* Members of a bpf_user_pt_regs_t. */
#define REGS_IP rip
#define REGS_SP rsp
#define REGS_FP rbp
#define REGS_ROUTINE r14 /* where Go keeps its running goroutine */

/* No register holds a return address. */
#define regs_link(regs) 0
#define linked_call(values) 0
#define regs_in_kernel(regs) (!((regs)->cs & 3))
#define regs_in_64_bit_user_code(regs) ((__u16)(regs)->cs == 0x33)
#define regs_in_system_call(regs) ((__s64)(regs)->orig_rax >= 0)
/* The word that a call of futex() sleeps on or wakes; 0 in any other call. */
#define regs_futex(regs) \
	((regs)->orig_rax == 202 && regs_in_64_bit_user_code(regs) ? (regs)->rdi : 0)
#define regs_flag_state(regs) flag_state((regs)->eflags)

static inline bool is_kernel_address(__u64 address)
{
	return address & KERNEL_BIT;
}

static inline __u64 without_tag(__u64 address)
{
	return address;
}

/* 0 if a CPU can branch there: the top eight bits must be equal. */
static inline __u64 stray_address_bits(__u64 address)
{
	return (address + (1ULL << 56)) >> 57;
}

static __always_inline void read_registers(const volatile bpf_user_pt_regs_t *regs,
					   const struct thread_struct *thread, __u64 *values)
{
	values[RAX] = regs->rax;
	values[RDX] = regs->rdx;
	values[RCX] = regs->rcx;
	values[RBX] = regs->rbx;
	values[RSI] = regs->rsi;
	values[RDI] = regs->rdi;
	values[RBP] = regs->rbp;
	values[RSP] = regs->rsp;
	values[8] = regs->r8;
	values[9] = regs->r9;
	values[10] = regs->r10;
	values[11] = regs->r11;
	values[12] = regs->r12;
	values[13] = regs->r13;
	values[14] = regs->r14;
	values[15] = regs->r15;
	values[REGISTER_PC] = regs->rip;
	values[REGISTER_THREAD] = thread->fsbase;
}

/* These three take the eight bytes before a return address. */
static __always_inline bool ends_in_direct_call(__u64 code)
{
	return (__u8)(code >> 24) == 0xe8;
}

static __always_inline __u64 direct_call_target(__u64 code, __u64 return_address)
{
	return return_address + (__s32)(code >> 32);
}

/* Opcode ff with a register field of 2, then up to five bytes of address. */
static __always_inline bool ends_in_indirect_call(__u64 code)
{
#pragma unroll
	for (int length = 2; length < 8; length++)
		if ((code >> (8 - length) * 8 & 0x38ff) == 0x10ff)
			return true;
	return false;
}
#endif
