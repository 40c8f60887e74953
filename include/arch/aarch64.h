/* What BPF knows of arm64, and the part of that which user/arch/aarch64/ shares. */
#pragma once

#include "maps.h"
#include "registers.h"

#define LINE_SIZE 64
#define RED_ZONE 0
/* Not the top bit, since the top byte of a pointer may hold a tag. */
#define KERNEL_BIT (1ULL << 55)
#define PLT_STUB_SIZE 16

enum {
	X0,
	X28 = 28,
	X29, /* the frame pointer */
	X30, /* the link register, in which a call leaves its return address */
	SP,
};

/* In the order of the processor's NZCV. */
enum {
	FLAG_OVERFLOW = 1,
	FLAG_CARRY = 2,
	FLAG_ZERO = 4,
	FLAG_SIGN = 8,
};

static inline unsigned int flag_state(unsigned long pstate)
{
	return pstate >> 28 & 15;
}

/* The flag state after `cmp`, or else `tst`, of two operands of `size` bytes. */
static inline unsigned int comparison_flag_state(unsigned long left, unsigned long right,
						 unsigned int size, int subtracts)
{
	unsigned int spare = (64 - size * 8) & 63;
	unsigned long a = left << spare, b = right << spare, result = subtracts ? a - b : a & b;
	unsigned int state = (result ? 0 : FLAG_ZERO) | (result >> 63) * FLAG_SIGN;

	if (subtracts)
		state |= (a >= b ? FLAG_CARRY : 0) |
			 (((a ^ b) & (a ^ result)) >> 63) * FLAG_OVERFLOW;
	return state;
}

#ifdef __bpf__
/* The smallest page. A kernel may use pages of 16 or 64 KB instead. */
#define PAGE_SIZE 4096
/* The bytes by which a call lowers the stack pointer. */
#define CALL_PUSHES 0

/* Kernel types, as in vmlinux/kernel.h. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
	__s64 counter;
} atomic64_t;

typedef struct {
	atomic64_t id;
} mm_context_t;

struct thread_struct {
	struct {
		unsigned long tp_value;
	} uw;
};

struct task_struct___owner {
	struct task_struct___owner *group_leader;
	__u64 start_time, self_exec_id;
};

struct mm_struct___owned {
	mm_context_t context;
	struct task_struct___owner *owner; /* with CONFIG_MEMCG */
};

/* What the kernel keeps behind the registers of a bpf_user_pt_regs_t. */
struct pt_regs___whole {
	__u64 orig_x0;
	__s32 syscallno;
};

#pragma clang attribute pop

/*
 * The kernel's own number for an address space, its ASID, changes whenever the numbers run out. So
 * it serves only where a struct mm_struct does not say which process and program it is for.
 */
static __always_inline __u64 mm_id(const void *any)
{
	const struct mm_struct___owned *mm = any;

	if (!bpf_core_field_exists(mm->owner))
		return BPF_CORE_READ(mm, context.id.counter);

	const struct task_struct___owner *leader = BPF_CORE_READ(mm, owner, group_leader);
	__u64 process = hash_mix((__u64)leader, BPF_CORE_READ(leader, start_time));

	return hash_mix(process, BPF_CORE_READ(leader, self_exec_id)) >> (64 - ADDRESS_SPACE_BITS);
}

#define own_mm_id(mm) ((mm) ? mm_id(mm) : 0)

/* Members of a bpf_user_pt_regs_t. */
#define REGS_IP pc
#define REGS_SP sp
#define REGS_FP regs[X29]
#define REGS_ROUTINE regs[X28] /* where Go keeps its running goroutine */

#define regs_link(r) ((r)->regs[X30])
/* By a recipe's values: the call that led to a routine which has left the link register alone. */
#define linked_call(values) ((values)[X30] - 4)
#define regs_in_kernel(r) (((r)->pstate & PSR_MODE_MASK) != PSR_MODE_EL0t)
#define regs_in_64_bit_user_code(r) (!((r)->pstate & (PSR_MODE32_BIT | PSR_MODE_MASK)))
#define regs_flag_state(r) flag_state((r)->pstate)

/* These take only the registers that bpf_task_pt_regs() gives. */
#define regs_whole(r) ((const struct pt_regs___whole *)(r))
#define regs_in_system_call(r) (regs_whole(r)->syscallno >= 0)
/* The word that a call of futex() sleeps on or wakes; 0 in any other call. */
#define regs_futex(r) \
	(regs_whole(r)->syscallno == 98 && regs_in_64_bit_user_code(r) ? regs_whole(r)->orig_x0 : 0)

static inline bool is_kernel_address(__u64 address)
{
	return address & KERNEL_BIT;
}

static inline __u64 without_tag(__u64 address)
{
	return (__s64)(address << 8) >> 8;
}

/* 0 if a CPU can branch there: the top nine bits must be equal. */
static inline __u64 stray_address_bits(__u64 address)
{
	return (address + KERNEL_BIT) >> 56;
}

static __always_inline void read_registers(const volatile bpf_user_pt_regs_t *regs,
					   const struct thread_struct *thread, __u64 *values)
{
#pragma unroll
	for (int number = X0; number <= X30; number++)
		values[number] = regs->regs[number];
	values[SP] = regs->sp;
	values[REGISTER_PC] = regs->pc;
	/* A program's first thread sets its own, and this is 0 until that thread next yields. */
	values[REGISTER_THREAD] = thread->uw.tp_value;
}

/* These three take the eight bytes before a return address. */
static __always_inline bool ends_in_direct_call(__u64 code)
{
	return code >> 58 == 0x25; /* bl */
}

static __always_inline __u64 direct_call_target(__u64 code, __u64 return_address)
{
	return return_address - 4 + ((__s64)(code << 6) >> 38) * 4;
}

/* blr, and its forms that authenticate the pointer. */
static __always_inline bool ends_in_indirect_call(__u64 code)
{
	return (code >> 32 & 0xfefff000) == 0xd63f0000;
}
#endif
