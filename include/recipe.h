/*
 * A recipe tells BPF how to get from the registers at an interrupt to the addresses that the
 * interrupted code had just accessed. Userspace decodes the code once and installs the recipe.
 */
#pragma once

#include "maps.h"
#include "registers.h"

/*
 * A recipe's key is a hash of the code around the IP and of the IP's place in its page. It survives
 * ASLR and dlclose, yet tells apart equal code in different functions, whose branch targets differ.
 */
#define WINDOW_BEFORE 96
#define WINDOW_SIZE 128
/* A miss brings more of what follows, to find branches back into code that has no file. */
#define MISS_WINDOW_SIZE 384

#define RECIPE_STEPS 16
#define RECIPE_ACCESSES 2
#define RECIPE_NEARBY 2

/* Values are the registers, REGISTER_NONE as zero, and then the result of each step. */
#define FIRST_STEP_VALUE (REGISTER_NONE + 1)
#define VALUE_COUNT 64

/* base + index * scale + displacement; then what is stored there, if `load`; then cut to size. */
struct recipe_step {
	__s32 displacement;
	__s32 scale;
	__u8 base, index; /* values */
	__u8 size;
	__u8 load : 1;
	__u8 sign_extends : 1;
};

struct recipe_access {
	__s16 ip;     /* of its instruction, from the sampled IP */
	__u8 address; /* a value */
	__u8 size;
	__u8 kind : 2;
	__u8 done : 1;	     /* as in struct touch */
	__u8 whole_line : 1; /* it covers the line that holds the address */
	__u8 range : 1; /* it is somewhere in these bytes, and so lost if they span two lines */
	/* Its routine stands for one instruction of the caller: the call that the link register
	 * follows. */
	__u8 outlined : 1;
};

/* A store that the sampled code is certain to run. */
struct recipe_nearby {
	__u64 code; /* its first bytes, which the recipe's key may not cover */
	struct recipe_access access;
	__u8 code_size;
};

/* One that the code made earlier, whose operands are intact. There is none if their size is 0. */
struct recipe_comparison {
	struct recipe_step left, right;
	bool subtracts; /* or else it is an AND */
};

struct recipe {
	__u64 key;
	__u8 fate;  /* of a sample, if there are no accesses */
	__s8 blame; /* the instruction that stalled, from the sampled IP */
	__u8 step_count, access_count, nearby_count;
	__u8 caller;	    /* the value that holds the return address of a lock's code; or 0 */
	__u8 store_spacing; /* instructions from one store to the next; 0 if it waits for all stores
			     */
	struct recipe_access access[RECIPE_ACCESSES];
	struct recipe_nearby nearby[RECIPE_NEARBY];
	struct recipe_step step[RECIPE_STEPS];
	/* At a jump target: the flag states that no jump explains. They have a recipe of their own.
	 */
	__u32 fell_in_if;
	struct recipe_comparison
		comparison; /* gives the flags for that, in place of the sample's */
};

#define FELL_IN_KEY(key) (~(key))
#define FLAGS_COMPARED FLAG_STATES

/* A sample whose code has no recipe yet. It is counted when it comes back from userspace. */
struct miss {
	struct sample sample;
	__u64 key;
	__u32 flags; /* flag_state(); plus FLAGS_COMPARED, if a recipe's comparison gave them */
	__u16 start, end; /* the part of `code` that could be read; the IP is at WINDOW_BEFORE */
	__u8 code[MISS_WINDOW_SIZE];
	__u64 values[VALUE_COUNT];
	__u64 lost;   /* a mask of the values that a failed load left unknown */
	__u64 caller; /* as in struct touch */
};

/* What is sent of a miss: no step has run yet. */
#define MISS_SIZE __builtin_offsetof(struct miss, values[FIRST_STEP_VALUE])

_Static_assert(sizeof(struct recipe) == 288, "recipe");
_Static_assert(FIRST_STEP_VALUE + RECIPE_STEPS <= VALUE_COUNT, "values");

static inline bool has_fallen_in(const struct miss *miss, const struct recipe *recipe)
{
	return !recipe->comparison.left.size == !(miss->flags & FLAGS_COMPARED) &&
	       recipe->fell_in_if >> miss->flags % FLAG_STATES & 1;
}

static inline __u64 step_sum(const struct recipe_step *step, const __u64 *values)
{
	return values[step->base % VALUE_COUNT] +
	       values[step->index % VALUE_COUNT] * (__u64)(__s64)step->scale +
	       (__u64)(__s64)step->displacement;
}

static inline __u64 step_extend(const struct recipe_step *step, __u64 value)
{
	__u32 spare = (64 - step->size * 8) & 63;

	return step->sign_extends ? (__u64)((__s64)(value << spare) >> spare)
				  : value << spare >> spare;
}
