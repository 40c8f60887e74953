#include "collect/target/unsampled.h"

#include "base/clock.h"

/* Of one CPU. Children that only keep house stay well below it. */
#define BUSY_SHARE 0.05

static bool read_clock(clockid_t clock, uint64_t *ns)
{
	struct timespec time;

	if (clock_gettime(clock, &time))
		return false;
	*ns = time.tv_sec * NS_PER_S + time.tv_nsec;
	return true;
}

void unsampled_init(struct unsampled *unsampled, const struct target *target)
{
	autofree pid_list pids = {};
	struct unsampled_child child = {};

	if (!target->with_children)
		target_earlier_children(target, &pids);
	vec_for_each(pid, &pids)
		if (!clock_getcpuclockid(*pid, &child.clock) &&
		    read_clock(child.clock, &child.cpu_ns))
			vec_push(&unsampled->children, child);
}

void unsampled_deinit(struct unsampled *unsampled)
{
	vec_free(&unsampled->children);
}

void unsampled_read(struct unsampled *unsampled)
{
	size_t kept = 0;
	uint64_t now;

	vec_for_each(child, &unsampled->children) {
		if (!read_clock(child->clock, &now) || now < child->cpu_ns)
			continue;
		unsampled->busy += now > child->cpu_ns && !take_or(child->ran, true);
		unsampled->cpu_ns += now - take_or(child->cpu_ns, now);
		unsampled->children.items[kept++] = *child;
	}
	unsampled->children.count = kept;
}

static char *explain(const struct unsampled *unsampled, const struct target *target,
		     uint64_t duration_ns)
{
	double cores = (double)unsampled->cpu_ns / MAX(duration_ns, 1);

	if (target->survivor)
		return xasprintf(
			"The command has exited, and the run with it, but it left process %d running, as a daemon does. Add --with-children to sample until that exits too.",
			target->survivor);
	if (cores < BUSY_SHARE)
		return NULL;
	return xasprintf(
		"The target's children are busy: %u of them used %.2f cores, but -p leaves out the children that were started before the run. Add --with-children to sample them.",
		unsampled->busy, cores);
}

void unsampled_add_caveat(struct unsampled *unsampled, const struct target *target,
			  struct profile *profile)
{
	autofree char *text = explain(unsampled, target, profile->info.duration_ns);

	/* They are no part of the target, so this hides none of its sharing. */
	if (text)
		profile_add_caveat(profile, "unsampled-children", false, text);
	unsampled->cpu_ns = unsampled->busy = 0;
	vec_for_each(child, &unsampled->children)
		child->ran = false;
}
