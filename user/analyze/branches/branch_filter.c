#include "analyze/branches/branch_filter.h"

#include <linux/perf_event.h>

#include "base/diag.h"

#define FILTER(name) ((uint64_t)PERF_SAMPLE_BRANCH_##name)
#define LEVELS (FILTER(USER) | FILTER(KERNEL) | FILTER(HV))
#define CALLS (FILTER(ANY_CALL) | FILTER(CALL) | FILTER(IND_CALL))
#define KINDS (CALLS | FILTER(ANY_RETURN) | FILTER(COND) | FILTER(IND_JUMP))
#define TRANSACTIONS (FILTER(ABORT_TX) | FILTER(IN_TX) | FILTER(NO_TX))

static const struct {
	const char *name;
	uint64_t passes;
} types[] = {
	[PERF_BR_COND] = { "cond", FILTER(COND) },
	[PERF_BR_UNCOND] = { "jump", 0 },
	[PERF_BR_IND] = { "ind_jmp", FILTER(IND_JUMP) },
	[PERF_BR_CALL] = { "call", FILTER(CALL) | FILTER(ANY_CALL) },
	[PERF_BR_IND_CALL] = { "ind_call", FILTER(IND_CALL) | FILTER(ANY_CALL) },
	[PERF_BR_RET] = { "ret", FILTER(ANY_RETURN) },
	[PERF_BR_SYSCALL] = { "syscall", FILTER(ANY_CALL) },
	[PERF_BR_SYSRET] = { "sysret", FILTER(ANY_RETURN) },
	[PERF_BR_COND_CALL] = { "cond_call", FILTER(COND) | FILTER(CALL) | FILTER(ANY_CALL) },
	[PERF_BR_COND_RET] = { "cond_ret", FILTER(COND) | FILTER(ANY_RETURN) },
	[PERF_BR_ERET] = { "eret", FILTER(ANY_RETURN) },
	[PERF_BR_IRQ] = { "irq", FILTER(ANY_CALL) },
};

const char *branch_type_name(uint32_t type)
{
	return type < ARRAY_SIZE(types) ? types[type].name : NULL;
}

/* The kinds of branch that a filter lets through; 0 for all of them. */
static uint64_t kinds_of(uint64_t filter)
{
	if (filter & FILTER(ANY))
		return 0;
	return (filter & KINDS) | (filter & FILTER(ANY_CALL) ? CALLS : 0);
}

/* Whether recording already left out every kind of branch that the filter would. */
static bool kinds_prefiltered(uint64_t filter, const struct profile *profile)
{
	uint64_t wanted = kinds_of(filter), recorded = kinds_of(profile->info.branch_filter);

	return !wanted || (recorded && !(recorded & ~wanted));
}

static bool levels_prefiltered(uint64_t filter, const struct profile *profile)
{
	uint64_t recorded = profile->info.branch_filter & LEVELS ?: LEVELS;

	return !(filter & LEVELS) || !(recorded & ~filter & ~FILTER(HV));
}

bool branch_filter_keeps(uint64_t filter, const struct profile *profile,
			 const struct branch *branch)
{
	/* As in hardware, a branch belongs to the level of its target. */
	if (!levels_prefiltered(filter, profile) &&
	    !(filter & (profile->codes.rows[branch->to].kernel ? FILTER(KERNEL) : FILTER(USER))))
		return false;
	if ((filter & FILTER(IN_TX) && !branch->in_tx) ||
	    (filter & FILTER(NO_TX) && branch->in_tx) ||
	    (filter & FILTER(ABORT_TX) && !branch->aborted))
		return false;
	return kinds_prefiltered(filter, profile) ||
	       (branch->type < ARRAY_SIZE(types) && types[branch->type].passes & filter);
}

int branch_filter_check(uint64_t filter, const struct profile *profile, bool paths)
{
	uint64_t recorded = kinds_of(profile->info.branch_filter);
	uint64_t unapplied = filter & ~profile->info.branch_filter;
	uint64_t untyped = 0, typed = 0;

	if (unapplied & FILTER(CALL_STACK))
		return fail(
			"-j: call_stack changes what the hardware keeps. Give it when you record");
	if (paths && (unapplied & TRANSACTIONS || !kinds_prefiltered(filter, profile) ||
		      !levels_prefiltered(filter, profile)))
		return fail(
			"-j: saved paths cannot be filtered. Give this filter when you record, or leave out --branch-history");
	if (recorded && kinds_of(filter) & ~recorded)
		warning_once("-j: some of these kinds of branch were left out when recording");
	if (kinds_prefiltered(filter, profile))
		return 0;
	table_for_each(id, &profile->branches)
		*(profile->branches.rows[id].type ? &typed : &untyped) +=
			profile->branches.rows[id].count;
	if (untyped && !typed)
		return fail(
			"-j: these branches were recorded without their types. Give this filter when you record, or record with -j any,save_type");
	if (untyped)
		warning_once("-j: %llu branches of unknown type are left out",
			     (unsigned long long)untyped);
	return 0;
}
