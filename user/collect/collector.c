#include "collect/collector.h"

#include <malloc.h>
#include <poll.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/diag.h"
#include "collect/budget.h"
#include "collect/confinement.h"
#include "collect/engines/engines.h"
#include "collect/host/descriptors.h"
#include "collect/host/features.h"
#include "collect/host/priority.h"
#include "collect/host/store_queue.h"
#include "collect/host/topology.h"
#include "collect/meter.h"
#include "collect/rate.h"
#include "collect/sampler/callers.h"
#include "collect/sampler/drain.h"
#include "collect/sampler/map_sizes.h"
#include "collect/sampler/recipes.h"
#include "collect/sampler/row_gauge.h"
#include "collect/target/isolation.h"
#include "collect/target/strays.h"
#include "collect/target/unsampled.h"
#include "profile/merge.h"

#define DRAIN_NS (500 * NS_PER_MS)
#define RESTING_DRAIN_NS (2 * NS_PER_S)
/* Side-band records wake us only when they pile up, so they are also read this often. */
#define TICK_NS (50 * NS_PER_MS)
#define RESTING_TICK_NS (250 * NS_PER_MS)
/* Each wake-up costs the sampled CPU an interrupt, so misses are left to gather for this long. */
#define GATHER_NS (4 * NS_PER_MS)
/* Likewise while they keep coming. With -g, the wait would cut stacks short. */
#define LONG_GATHER_NS (16 * NS_PER_MS)

struct collector {
	struct machine *machine;
	struct target target;
	struct reserve reserve; /* held while we sample, and let go for each report */
	struct cpu_watch cpus;
	struct spared_cpus spared;
	struct confinement confinement;
	struct unsampled unsampled;
	struct loader loader;
	struct plan plan;
	struct row_gauge rows;
	struct events events;
	struct processes processes;
	struct runtimes runtimes;
	struct recipes recipes;
	struct callers callers;
	struct priority priority;
	uint64_t last_priority_review;
	bool had_misses; /* at the last wake-up */
	struct meter meter;
	struct store_timings store_timings;
	struct budget budget; /* its share is 0 if there is no limit */
	struct rate rate;     /* it stays full unless the plan is adaptive */
	struct profile profile;
	uint64_t samples, dropped;   /* drained so far */
	uint64_t known_instructions; /* when the rate was last reviewed */
	uint64_t period_start, last_drain, last_tick, last_look;
	uint64_t cpu_time; /* at the start of the period */
	uint64_t stopped;
	bool foreign_time; /* this period's CPU time is not the target's alone */
};

static void begin_period(struct collector *c, uint64_t start)
{
	struct profile *profile = &c->profile;
	bool costs = c->plan.contents & CONTENT_CACHELINES && arch_host()->has_costs;
	struct utsname host = {};

	uname(&host);
	profile_init(profile);
	c->period_start = start;
	profile->info = (struct profile_info){
		.host = profile_string(profile, host.nodename),
		.engine = profile_string(profile, c->plan.engine),
		.reason = profile_string(profile, c->plan.reason),
		.contents = c->plan.contents | (costs ? CONTENT_COSTS : 0),
		.start_ns = clock_ns(CLOCK_REALTIME) - (now_ns() - start),
		.period_ns = c->plan.period_ns,
		.branch_filter = c->plan.branch_filter,
	};
	profile_set_arch(profile, arch_host()->name);
	vec_for_each(spec, &c->plan.events) {
		uint32_t id =
			table_id(&profile->events, .name = profile_string(profile, spec->name));

		/* They were sampled over the same time, so they can stand side by side. */
		profile->events.rows[id].leader = id > 1;
	}
}

/* Other events fire only while the target runs, and it names an isolated CPU by running there. */
static bool update_cpus(struct collector *c, struct cpu_change *change)
{
	isolated_cpus(&c->events.isolated);
	if (c->target.scope == SCOPE_CPUS || c->plan.whole_cpus)
		spared_cpus_update(&c->spared, &c->events.isolated, &c->target);
	return cpu_watch_update(&c->cpus, &c->spared.cpus, change);
}

static int prepare(struct collector *c, const struct collect_options *options)
{
	const struct cpulist *online = &c->cpus.online;
	struct cpu_change change;

	/* The command is forked first, so that it has none of our limits, descriptors or memory. */
	if (features_require(false) || target_init(&c->target, &options->target))
		return -1;
	priority_init(&c->priority);
	descriptors_allow_all();
	if (cpu_watch_init(&c->cpus))
		return -1;
	update_cpus(c, &change);
	reserve_fill(&c->reserve);

	unsigned int cpu_count = cpulist_count(c->target.some_cpus ? &c->target.cpus : online);

	if (loader_init(&c->loader) || plan_init(&c->plan, options, cpu_count, c->loader.bpf))
		return -1;
	/* The plan may need whole CPUs for any target. */
	if (c->plan.whole_cpus)
		update_cpus(c, &change);
	if (options->read_exports)
		vec_push(&c->plan.drains, options->read_exports);
	c->events.count_switches = options->max_overhead > 0;
	loader_configure(&c->loader, &c->plan, &c->target, options);
	if (loader_load(&c->loader, &c->target) ||
	    meter_init(&c->meter, &c->loader, options->max_overhead > 0))
		return -1;
	/* Loading takes long enough for a server to fork again. */
	target_add_children(&c->target);
	runtimes_init(&c->runtimes, &c->loader, c->machine, c->plan.contents & CONTENT_CACHELINES);
	if (processes_init(&c->processes, &c->target, online, c->machine, c->loader.bpf) ||
	    recipes_init(&c->recipes, &c->loader, &c->processes, &c->runtimes) ||
	    callers_init(&c->callers, &c->loader, &c->processes) ||
	    events_open(&c->events, &c->plan.events, &c->target, online))
		return -1;
	c->loader.bpf->bss->events_overlap = c->events.overlap;
	/* libbpf has just freed its copy of the kernel's types. */
	malloc_trim(0);
	budget_init(&c->budget, options->max_overhead,
		    c->meter.prices.interrupt_ns * c->plan.rate / NS_PER_S);
	return 0;
}

struct collector *collector_create(const struct collect_options *options, struct machine *machine)
{
	struct collector *c = xcalloc(1, sizeof(*c));

	c->machine = machine;
	c->target.cgroup_fd = -1;
	rate_init(&c->rate, now_ns());
	if (!prepare(c, options)) {
		processes_scan(&c->processes);
		unsampled_init(&c->unsampled, &c->target);
		meter_start(&c->meter);
		events_enable(&c->events, true);
		c->last_drain = c->last_tick = now_ns();
		begin_period(c, c->last_tick);
		if (!options->target.command || !child_release(&c->target.child))
			return c;
	}
	collector_destroy(c);
	return NULL;
}

void collector_destroy(struct collector *c)
{
	if (!c)
		return;
	events_close(&c->events);
	callers_deinit(&c->callers);
	recipes_deinit(&c->recipes);
	runtimes_deinit(&c->runtimes);
	processes_deinit(&c->processes);
	meter_deinit(&c->meter);
	rate_deinit(&c->rate);
	plan_deinit(&c->plan);
	loader_deinit(&c->loader);
	reserve_release(&c->reserve);
	cpu_watch_deinit(&c->cpus);
	vec_free(&c->confinement.samples);
	unsampled_deinit(&c->unsampled);
	target_deinit(&c->target);
	profile_deinit(&c->profile);
	free(c);
}

/* Starts or ends a burst. */
static void keep_budget(struct collector *c, uint64_t elapsed)
{
	struct meter_reading cost =
		meter_read(&c->meter, &c->loader, &c->plan, &c->events, elapsed);

	budget_charge(&c->budget, cost.sampling);

	bool on = budget_spend(&c->budget, elapsed, cost.own);

	/* A failure has been reported, and a caveat will name the CPUs that it left bare. */
	if (on && c->events.detached)
		processes_attach(&c->processes, &c->events, &c->cpus.online);
	if (on != c->events.enabled)
		events_enable(&c->events, on);
	/* Even events that are off slow a target that switches often, so it must be rid of them. */
	if (!on && !c->events.detached && cost.resting > c->budget.share / 2 * elapsed) {
		events_detach(&c->events);
		processes_detach(&c->processes);
	}
}

/* Books the time since the last call. */
static uint64_t keep_time(struct collector *c)
{
	uint64_t now = c->stopped ?: now_ns(), elapsed = now - c->last_tick;

	c->last_tick = now;
	if (c->events.enabled)
		c->profile.info.sampled_ns += elapsed;
	rate_book(&c->rate, elapsed, c->events.enabled);
	if (c->budget.share > 0 && !c->stopped) {
		keep_budget(c, elapsed);
		/* Opening events takes time, in which none is on. */
		c->last_tick = now_ns();
	}
	return now;
}

static void follow_cpus(struct collector *c)
{
	struct cpu_change change;

	if (c->stopped || c->events.detached || !update_cpus(c, &change))
		return;
	note("the CPUs have changed: %u can be sampled now.", cpulist_count(&c->cpus.online));
	processes_follow_cpus(&c->processes, &change);
	events_follow_cpus(&c->events, &change);
}

static void measure_store_queue(struct collector *c)
{
	store_timings_add(&c->store_timings);

	struct store_queue queue = store_queue_of(&c->store_timings);

	c->profile.info.store_queue = queue.size;
	c->profile.info.stores_merge = queue.merges;
	c->profile.info.cycle_ps = c->store_timings.cycle_ps;
}

static int drain(struct collector *c)
{
	uint64_t previous = c->last_drain;
	/* After a burst, a look at the host would cost about as much as the burst did. */
	bool looks_around = !c->rate.reduced || now_ns() - c->last_look >= RESTING_DRAIN_NS;
	struct counters counters;

	c->last_drain = keep_time(c);
	c->rows = (struct row_gauge){};
	c->processes.code_replaced = false;

	uint64_t sampled_ns = c->rate.undrained_ns;
	unsigned int skipped = rate_take_skipped(&c->rate), generation = loader_switch(&c->loader);

	c->profile.info.skipped_ns += skipped * sampled_ns;
	c->profile.info.longest_rest_ns = c->rate.longest_rest_ns;
	processes_update(&c->processes);
	recipes_serve(&c->recipes);
	runtimes_serve(&c->runtimes);
	meter_retire(&c->meter, &c->loader, generation);
	confinement_count(&c->confinement, &c->loader, generation);
	unsampled_read(&c->unsampled);

	struct drain rows = {
		.loader = &c->loader,
		.plan = &c->plan,
		.processes = &c->processes,
		.runtimes = &c->runtimes,
		.profile = &c->profile,
		.settling = c->plan.adaptive ? &c->rate.settling : NULL,
		.generation = generation,
		.skipped = skipped,
	};

	if (drain_generation(&rows, &counters))
		return -1;
	c->rate.stretch.samples += counted_samples(&counters);
	if (c->profile.info.contents & CONTENT_COSTS && looks_around)
		measure_store_queue(c);
	c->foreign_time |= counters.foreign != 0;
	c->samples += counted_samples(&counters);
	c->dropped += counters.fates[FATE_DROPPED];
	if (counters.fates[FATE_DROPPED] > counters.shed || counters.unplaced)
		warning_once(
			"a BPF map or queue was full, and the report counts what was dropped. Give a higher --map-entries (now %u) or a lower -F.",
			c->plan.map_entries);
	if (c->plan.watch)
		c->plan.watch(&counters);
	if (c->profile.accesses.count > MOST_ACCESS_ROWS)
		profile_prune(&c->profile, MOST_ACCESS_ROWS / 2);
	c->processes.some_cpus_unwatched = cpulist_count(&c->spared.cpus);
	processes_review(&c->processes);
	machine_forget(c->machine, previous);
	runtimes_review(&c->runtimes, &c->profile);
	if (looks_around) {
		follow_cpus(c);
		c->last_look = c->last_drain;
	}
	events_unthrottle(&c->events);
	descriptors_check(&c->profile);
	return 0;
}

static bool maps_are_filling(const struct collector *c)
{
	return rows_run_short(&c->rows, &c->loader, &c->plan, rows_watch_ns(&c->plan, TICK_NS));
}

static bool drain_is_due(const struct collector *c, uint64_t now)
{
	return now - c->last_drain >=
		       (c->events.enabled && !c->rate.reduced ? DRAIN_NS : RESTING_DRAIN_NS) ||
	       maps_are_filling(c) || c->processes.code_replaced;
}

static void switch_sampling(struct collector *c, bool on)
{
	if (on == c->events.enabled)
		return;
	keep_time(c);
	events_enable(&c->events, on);
}

/* Drains if that is due, and begins and ends the rests of a reduced rate. */
static int keep_rate(struct collector *c, uint64_t now)
{
	bool adaptive = c->plan.adaptive && !c->stopped;
	bool burst_over = adaptive && rate_burst_is_over(&c->rate, now);

	if (burst_over)
		switch_sampling(c, false);
	if (burst_over || drain_is_due(c, now)) {
		if (drain(c))
			return -1;
		if (burst_over || (adaptive && !c->rate.reduced)) {
			c->rate.stretch.new_instructions =
				c->recipes.installed -
				take_or(c->known_instructions, c->recipes.installed);
			/* Switching events interrupts their CPUs, which an isolated one must be
			 * spared. */
			rate_review(&c->rate, now, c->events.open.count,
				    !cpulist_count(&c->events.isolated));
		}
	}
	if (adaptive)
		switch_sampling(c, !rate_rests(&c->rate, now));
	return 0;
}

static void wait_for(struct pollfd *fds, size_t count, uint64_t longest, uint64_t deadline)
{
	uint64_t now = now_ns(), time = MIN(longest, deadline - MIN(now, deadline));

	ppoll(fds, count, &(struct timespec){ time / NS_PER_S, time % NS_PER_S }, NULL);
}

/* A wake-up costs as much as many samples, so a reduced rate has no ticks between its own. */
static uint64_t time_to_wait(const struct collector *c)
{
	uint64_t time = c->events.enabled ? TICK_NS : RESTING_TICK_NS;

	if (c->rate.reduced && !c->stopped)
		time = rate_time_left(&c->rate, now_ns());
	if (!c->events.enabled)
		return time;
	/* One generation may have filled while the other was being drained. */
	return maps_are_filling(c) ? 0 : rows_watch_ns(&c->plan, time);
}

/* The queue of misses must hold all that the longer wait can bring, with room to spare. */
static uint64_t time_to_gather(const struct collector *c)
{
	uint64_t room = bpf_map__max_entries(c->loader.bpf->maps.misses) / MISS_SIZE;
	uint64_t most = c->plan.rate * c->plan.cpu_count * LONG_GATHER_NS / NS_PER_S;

	return c->had_misses && !c->callers.misses && most < room / 4 ? LONG_GATHER_NS : GATHER_NS;
}

static void review_priority(struct collector *c)
{
	uint64_t now = now_ns();

	if (!c->events.enabled || c->rate.reduced || now - c->last_priority_review < TICK_NS)
		return;
	c->last_priority_review = now;
	priority_follow_load(&c->priority);
}

enum collector_event collector_run(struct collector *c, uint64_t deadline, int wake_fd)
{
	enum {
		WAKE,
		EXIT,
		RECORDS,
		MISSES,
		RULES
	};
	struct pollfd fds[] = {
		[WAKE] = { wake_fd, POLLIN, 0 },
		[EXIT] = { -1, POLLIN, 0 },
		[RECORDS] = { c->processes.sideband.poll_fd, POLLIN, 0 },
		[MISSES] = { recipes_fd(&c->recipes), POLLIN, 0 },
		[RULES] = { -1, POLLIN, 0 },
	};

	reserve_fill(&c->reserve);
	for (;;) {
		/* With several processes, a tick notices when the last has gone. */
		fds[EXIT].fd = c->target.pidfds.count == 1 ? c->target.pidfds.items[0] : -1;
		fds[RULES].fd = callers_fd(&c->callers);
		wait_for(fds, ARRAY_SIZE(fds), time_to_wait(c), deadline);
		if (fds[MISSES].revents)
			wait_for(fds, MISSES, time_to_gather(c), deadline);
		c->had_misses = fds[MISSES].revents;
		review_priority(c);
		processes_update(&c->processes);
		callers_serve(&c->callers);
		recipes_serve(&c->recipes);
		runtimes_serve(&c->runtimes);
		child_reap(&c->target.child);
		/* At a reduced rate, that was done just before the burst. */
		if (!c->rate.reduced || !c->events.enabled)
			strays_review(&c->processes, &c->events, &c->cpus.online);
		events_rest(&c->events);

		uint64_t now = keep_time(c);

		if (target_ended(&c->target)) {
			target_note_end(&c->target);
			return COLLECTOR_TARGET_ENDED;
		}
		if (now >= deadline)
			return COLLECTOR_DEADLINE;
		if (keep_rate(c, now))
			return COLLECTOR_FAILED;
		rows_share(&c->rows, &c->loader, &c->plan);
		if (fds[WAKE].revents)
			return COLLECTOR_WOKEN;
	}
}

void collector_stop(struct collector *c)
{
	bool first = !c->stopped;

	c->stopped = keep_time(c);
	events_enable(&c->events, false);
	if (first)
		strays_review(&c->processes, &c->events, &c->cpus.online);
}

static void add_caveats(struct collector *c)
{
	struct profile *profile = &c->profile;
	uint32_t unreadable = take_or(c->processes.unreadable, 0);

	confinement_add_caveat(&c->confinement, &c->target, &c->cpus.online, profile);
	unsampled_add_caveat(&c->unsampled, &c->target, profile);
	members_add_caveats(&c->processes.members, profile);
	events_add_caveats(&c->events, &c->cpus.online, profile);
	spared_cpus_add_caveat(&c->spared, &c->target, profile);
	if (c->plan.contents & CONTENT_CACHELINES && processor_line_size() > arch_host()->line_size)
		profile_add_caveat(
			profile, "long-lines", true,
			"This processor's cachelines are longer than 64 bytes. Sharing is found only within each 64, so threads that use different parts of a line are missed.");
	if (c->plan.fixed_periods)
		profile_add_caveat(
			profile, "fixed-period", false,
			"Events were sampled at a fixed period, since a frequency would restart the tick on this host's nohz_full CPUs. The rate follows -F only roughly.");
	if (!unreadable)
		return;

	autofree char *text = xasprintf(
		"The mappings of process %u could not be read, so its code and data have no names. Run it with sudo, or grant CAP_SYS_PTRACE.",
		unreadable);

	/* Samples that this left without an address are counted as such, and judged by their share.
	 */
	profile_add_caveat(profile, "unreadable-process", false, text);
}

int collector_take(struct collector *c, struct profile *profile)
{
	uint64_t cpu_time = events_cpu_time(&c->events);

	machine_expire(c->machine, c->period_start);

	int status = drain(c);
	struct profile *taken = &c->profile;

	reserve_release(&c->reserve);
	taken->info.duration_ns = c->last_drain - c->period_start;
	add_caveats(c);
	runtimes_finish(&c->runtimes, taken);
	if (!take_or(c->foreign_time, false))
		taken->info.cpu_time_ns = cpu_time - MIN(c->cpu_time, cpu_time);
	c->cpu_time = cpu_time;
	for (uint32_t cpu = 0; cpu < c->cpus.count; cpu++)
		if (taken->info.contents & CONTENT_CACHELINES && c->cpus.cpus[cpu].seen)
			table_id(&taken->cpus, .number = cpu, .node = c->cpus.cpus[cpu].node);
	profile_prune(taken, MOST_ACCESS_ROWS);
	profile_deinit(profile);
	*profile = *taken;
	begin_period(c, c->last_drain);
	/* Each period has a report of its own, and so must settle by itself. */
	rate_deinit(&c->rate);
	rate_init(&c->rate, c->last_drain);
	if (c->plan.adaptive && !c->stopped)
		switch_sampling(c, true);
	return status;
}

void collector_release_reserve(struct collector *c)
{
	reserve_release(&c->reserve);
}

void collector_status(const struct collector *c, struct collector_status *status)
{
	struct counters waiting;

	loader_sum(&c->loader, c->loader.bpf->bss->generation, &waiting);
	*status = (struct collector_status){
		.samples = c->samples + counted_samples(&waiting),
		.dropped = c->dropped + waiting.fates[FATE_DROPPED],
		.map_bytes = map_bytes(c->loader.bpf, c->loader.cpu_count),
		.cost_ns = c->meter.cost_ns,
		.cpu_count = c->plan.cpu_count,
	};
}

int collector_end_command(struct collector *c, int signal)
{
	autofree pid_list known = {};

	if (c->target.own_cgroup.folder)
		cgroup_processes(c->target.own_cgroup.folder, &known);
	return child_end(&c->target.child, signal, &known);
}
