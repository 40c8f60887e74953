#include "collect/target/events.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/diag.h"
#include "base/sort.h"
#include "collect/host/features.h"
#include "maps.h"

/* A process that never stops starting threads is covered by inheritance after this many passes. */
#define MOST_PASSES 4

/* An event that runs for less than this share of the time takes turns with other users. */
#define LEAST_RUNNING_PERCENT 90

struct reading {
	uint64_t count, enabled_ns, running_ns;
};

int perf_open_failed(const char *name, const struct perf_event_attr *attr)
{
	int error = errno;
	struct rlimit files;

	if (error == EMFILE || error == ENFILE) {
		getrlimit(RLIMIT_NOFILE, &files);
		return fail(
			"too few file descriptors: the target needs an event for each thread or CPU, and the limit is %llu. Raise it with `ulimit -n`, or sample a cgroup with -G.",
			(unsigned long long)files.rlim_cur);
	}

	long paranoid = kernel_setting("perf_event_paranoid", 0);
	long most = kernel_setting("perf_event_max_sample_rate", LONG_MAX);

	errno = error;
	if ((error == EACCES || error == EPERM) && paranoid > 2)
		return fail(
			"cannot open the event %s: with kernel.perf_event_paranoid=%ld it takes CAP_SYS_ADMIN. Run it with sudo.",
			name, paranoid);
	if (error == EACCES || error == EPERM)
		return fail(
			"cannot open the event %s: %m. Run it with sudo; a container must allow perf_event_open.",
			name);
	if (error == EINVAL && attr->freq && attr->sample_freq > (unsigned long)most)
		return fail(
			"%llu Hz is above this host's limit, kernel.perf_event_max_sample_rate=%ld. Give a lower -F.",
			attr->sample_freq, most);
	if (error == ENOENT || error == EOPNOTSUPP || error == ENODEV)
		return fail(
			"this host cannot sample the event %s. Software events such as cpu-clock and page-faults work everywhere; `bpfc2c doctor` says more.",
			name);
	return fail("cannot open the event %s: %m. `bpfc2c doctor` shows what this host can do.",
		    name);
}

/* The events of one thread or CPU are opened one after the other. */
static bool is_covered(const struct events *events, pid_t tid, int cpu)
{
	const struct open_event *last =
		events->open.count ? &events->open.items[events->open.count - 1] : NULL;

	return last && last->tid == tid && last->cpu == cpu;
}

static int open_one(struct events *events, uint32_t index, pid_t tid, int cpu)
{
	const struct event_spec *spec = &events->specs->items[index];
	const struct target *target = spec->whole_cpu_only ? NULL : events->target;
	struct perf_event_attr attr = spec->attr, leader = spec->leader;

	/* BPF's tag for the event: its place in the plan, above that its CPU, then its round. */
	attr.sig_data = index | (cpu + 1U) << 16 | (uint64_t)events->round << 32 |
			(target && target->scope == SCOPE_CGROUP && !tid ? TAG_CGROUP : 0);
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr.disabled = !spec->has_leader;
	leader.disabled = true;

	autoclose int leader_fd = spec->has_leader ? perf_open(target, leader, tid, cpu, -1) : -1;
	autoclose int fd = spec->has_leader && leader_fd < 0
				   ? -1
				   : perf_open(target, attr, tid, cpu, leader_fd);

	/* The thread has just exited. */
	if (fd < 0 && errno == ESRCH)
		return 0;
	if (fd < 0)
		return perf_open_failed(spec->name, &attr);
	/* Unlike a link, this costs no second descriptor, and it too ends with the event. */
	if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(spec->program)))
		return fail(
			"cannot attach to the event %s: %m. `bpfc2c doctor` shows what this host can do.",
			spec->name);

	/* The events of a whole CPU stay where they are, and those of a cgroup move only with it.
	 */
	struct perf_event_attr switches = {
		.type = PERF_TYPE_SOFTWARE,
		.config = tid ? PERF_COUNT_SW_CONTEXT_SWITCHES : PERF_COUNT_SW_CGROUP_SWITCHES,
	};
	bool counted = events->count_switches && events->target->scope != SCOPE_CPUS &&
		       !spec->whole_cpu_only && !is_covered(events, tid, cpu);
	int switches_fd = counted ? perf_open(target, switches, tid, cpu, -1) : -1;

	if (counted && switches_fd < 0 && errno != ESRCH)
		return perf_open_failed("that counts context switches", &switches);
	vec_push(&events->open, (struct open_event){ .fd = take_fd(fd),
						     .switches_fd = switches_fd,
						     .leader_fd = take_fd(leader_fd),
						     .cpu = cpu,
						     .tid = tid,
						     .spec = index });
	return 0;
}

static bool follows_tasks(const struct events *events, const struct event_spec *spec)
{
	return events->target->scope == SCOPE_TASKS && !spec->whole_cpu_only;
}

/* Opens the events that belong on a thread, or with tid 0 those that belong on a CPU. */
static int open_place(struct events *events, pid_t tid, int cpu)
{
	for (uint32_t i = 0; i < events->specs->count; i++) {
		const struct event_spec *spec = &events->specs->items[i];

		if ((tid ? !spec->whole_cpu_only : !follows_tasks(events, spec)) &&
		    (cpu < 0 || !spec->some_cpus || cpulist_has(&spec->cpus, cpu)) &&
		    open_one(events, i, tid, cpu))
			return -1;
	}
	return 0;
}

static int open_on_cpus(struct events *events, pid_t tid, const struct cpulist *cpus)
{
	for (int cpu = 0; cpu < MAX_CPUS; cpu++)
		if (cpulist_has(cpus, cpu) && cpulist_has(&events->target->cpus, cpu) &&
		    open_place(events, tid, cpu))
			return -1;
	return 0;
}

/* Lists the threads again until none is new: one may be started by a thread not yet reached. */
static int open_on_threads(struct events *events, const pid_list *pids,
			   const struct cpulist *online)
{
	autofree pid_list done = {};

	for (int pass = 0; pass < MOST_PASSES; pass++) {
		autofree pid_list tids = {};
		size_t known = done.count;

		vec_for_each(pid, pids)
			list_threads(*pid, &tids);
		vec_for_each(tid, &tids) {
			if (known && bsearch(tid, done.items, known, sizeof(*tid), compare_int))
				continue;
			if (events->target->some_cpus ? open_on_cpus(events, *tid, online)
						      : open_place(events, *tid, -1))
				return -1;
			events->overlap = pass > 0;
			vec_push(&done, *tid);
		}
		if (done.count == known)
			break;
		vec_sort(&done, compare_int);
	}
	return 0;
}

int events_attach(struct events *events, const pid_list *pids, const struct cpulist *online)
{
	bool on_threads = events->target->scope == SCOPE_TASKS;

	events->detached = false;
	if (open_on_cpus(events, 0, online) ||
	    (on_threads && open_on_threads(events, pids, online)))
		return -1;
	events->deserted = on_threads && !events->open.count;
	return 0;
}

int events_open(struct events *events, const event_specs *specs, const struct target *target,
		const struct cpulist *online)
{
	events->specs = specs;
	events->target = target;
	if (events_attach(events, &target->pids, online))
		return -1;
	if (events->deserted)
		return fail(
			"the target exited before sampling began. Run it under bpfc2c: bpfc2c -- COMMAND");
	return 0;
}

int events_add_strays(struct events *events, const pid_list *pids, const struct cpulist *online)
{
	int status = open_on_threads(events, pids, online);

	events_enable(events, events->enabled);
	return status;
}

static void close_event(const struct open_event *event)
{
	close(event->fd);
	close_indirect(&event->leader_fd);
	close_indirect(&event->switches_fd);
}

void events_close(struct events *events)
{
	vec_for_each(event, &events->open)
		close_event(event);
	vec_free(&events->open);
}

/* All zeros if it cannot be read. */
static struct reading read_event(const struct open_event *event)
{
	struct reading reading;

	return read(event->fd, &reading, sizeof(reading)) == sizeof(reading) ? reading
									     : (struct reading){};
}

/* Reading an event interrupts its CPU only while it counts. */
static bool is_unused(const struct events *events, struct open_event *event)
{
	if (event->tid || events->target->scope != SCOPE_CGROUP ||
	    !cpulist_has(&events->isolated, event->cpu))
		return false;

	uint64_t before = event->count;

	event->count = read_event(event).count;
	return event->count == before;
}

static void switch_event(struct open_event *event, bool on)
{
	if (event->on != on)
		ioctl(event->leader_fd >= 0 ? event->leader_fd : event->fd,
		      on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	event->on = on;
}

void events_enable(struct events *events, bool enable)
{
	events->enabled = enable;
	vec_for_each(event, &events->open)
		switch_event(event, enable || (event->on && is_unused(events, event)));
}

void events_rest(struct events *events)
{
	if (!events->enabled)
		events_enable(events, false);
}

/*
 * The tick of Linux 6.12 ends the throttling only of a group's leader. A member stays stopped until
 * it is scheduled anew, which on a whole CPU is never, or until its rate is set.
 */
void events_unthrottle(struct events *events)
{
	uint64_t limit = 0;

	vec_for_each(event, &events->open) {
		const struct perf_event_attr *attr = &events->specs->items[event->spec].attr;

		if (!events->enabled || event->leader_fd < 0)
			continue;
		/* Setting it interrupts the CPU. */
		if (is_unused(events, event))
			continue;
		limit = limit ?: highest_sample_rate();

		uint64_t rate = attr->freq ? MIN(attr->sample_freq, limit) : attr->sample_period;

		ioctl(event->fd, PERF_EVENT_IOC_PERIOD, &rate);
	}
}

/* A clock event counts the nanoseconds for which its target ran; on a whole CPU, idle ones too. */
static uint64_t time_counted(const struct events *events, const struct open_event *event)
{
	const struct perf_event_attr *attr = &events->specs->items[event->spec].attr;

	if (event->spec || attr->type != PERF_TYPE_SOFTWARE ||
	    attr->config > PERF_COUNT_SW_TASK_CLOCK || attr->exclude_user || attr->exclude_kernel ||
	    events->target->scope == SCOPE_CPUS)
		return 0;
	return read_event(event).count;
}

static uint64_t switches_counted(const struct open_event *event)
{
	uint64_t count;

	return event->switches_fd >= 0 && read(event->switches_fd, &count, sizeof(count)) > 0
		       ? count
		       : 0;
}

uint64_t events_switches(const struct events *events)
{
	uint64_t total = events->closed_switches;

	vec_for_each(event, &events->open)
		total += switches_counted(event);
	return total;
}

uint64_t events_cpu_time(const struct events *events)
{
	uint64_t total = events->closed_time;

	vec_for_each(event, &events->open)
		total += time_counted(events, event);
	return total;
}

/* A thread's event for one CPU also waits whenever the thread is on another. */
static bool waits_only_for_a_counter(const struct event_spec *spec, const struct open_event *event)
{
	return spec->attr.type != PERF_TYPE_SOFTWARE &&
	       !(event->tid && (spec->some_cpus || event->cpu >= 0));
}

static void check_counter(struct events *events, uint32_t index, struct profile *profile)
{
	const struct event_spec *spec = &events->specs->items[index];
	uint64_t enabled = 0, running = 0;

	vec_for_each(event, &events->open) {
		if (event->spec != index || !waits_only_for_a_counter(spec, event))
			continue;

		struct reading now = read_event(event);

		if (!now.enabled_ns)
			continue;
		enabled += now.enabled_ns - take_or(event->enabled_ns, now.enabled_ns);
		running += now.running_ns - take_or(event->running_ns, now.running_ns);
	}
	if (running >= enabled / 100 * LEAST_RUNNING_PERCENT)
		return;

	autofree char *text = xasprintf(
		"The event %s had a counter for only %.0f%% of the time, and took fewer samples. Give fewer events, or stop whatever else uses the PMU, such as another profiler.",
		spec->name, 100.0 * running / enabled);

	warning_once("%s", text);
	profile_add_caveat(profile, "multiplexed",
			   spec->attr.sample_type & PERF_SAMPLE_DATA_SRC &&
				   !has_both_sources(profile) && running < enabled / 2,
			   text);
}

static void check_cpus(const struct events *events, const struct cpulist *online,
		       struct profile *profile)
{
	struct cpulist bare = {};

	for (size_t i = 0; i < ARRAY_SIZE(bare.words); i++)
		bare.words[i] = online->words[i] & events->target->cpus.words[i];
	vec_for_each(event, &events->open) {
		const struct event_spec *spec = &events->specs->items[event->spec];

		if (event->cpu >= 0)
			bare.words[event->cpu / 64] &= ~(1ULL << event->cpu % 64);
		else if (events->target->scope == SCOPE_TASKS)
			cpulist_remove(&bare, spec->some_cpus ? &spec->cpus : online);
	}
	if (!cpulist_count(&bare))
		return;

	autofree char *list = cpulist_text(&bare);
	autofree char *text = xasprintf(
		"Some CPUs (%s) have no event, so what ran there was not sampled. If they came online during the run, start it again.",
		list);

	profile_add_caveat(profile, "unsampled-cpus", true, text);
}

void events_add_caveats(struct events *events, const struct cpulist *online,
			struct profile *profile)
{
	for (uint32_t i = 0; i < events->specs->count; i++)
		check_counter(events, i, profile);
	if (!events->detached && !events->deserted)
		check_cpus(events, online, profile);
}

static void retire_event(struct events *events, const struct open_event *event)
{
	events->closed_time += time_counted(events, event);
	events->closed_switches += switches_counted(event);
	close_event(event);
}

void events_detach(struct events *events)
{
	vec_for_each(event, &events->open)
		retire_event(events, event);
	events->open.count = 0;
	events->detached = true;
	events->round++;
}

/* Closes those on the CPUs in `gone`, or without it those on threads. */
static void close_some(struct events *events, const struct cpulist *gone)
{
	size_t kept = 0;

	vec_for_each(event, &events->open) {
		if (gone ? event->tid || !cpulist_has(gone, event->cpu) : !event->tid) {
			events->open.items[kept++] = *event;
			continue;
		}
		retire_event(events, event);
	}
	events->open.count = kept;
}

void events_drop_strays(struct events *events)
{
	close_some(events, NULL);
}

void events_follow_cpus(struct events *events, const struct cpu_change *change)
{
	close_some(events, &change->gone);
	/* A failure has been reported, and the other CPUs are still worth sampling. */
	open_on_cpus(events, 0, &change->come);
	events_enable(events, events->enabled);
}
