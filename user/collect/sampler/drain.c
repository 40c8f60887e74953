#include "collect/sampler/drain.h"

#include <string.h>

#include "base/diag.h"
#include "base/file.h"

/* Past this many rows, new ones no longer name their thread, which bounds a long run's memory. */
#define MOST_ROWS_BY_THREAD 40000

/* The rows that no pruning removes may number this many for each entry of a map, up to a limit. */
#define LASTING_ROWS_PER_ENTRY 128
#define MOST_LASTING_ROWS 4000000

bool drain_has_room(const struct drain *drain)
{
	const struct profile *profile = drain->profile;
	uint64_t rows = profile->hits.count + profile->paths.count + profile->sites.count +
			profile->stacks.count + profile->tasks.count;

	if (rows <
	    MIN((uint64_t)drain->plan->map_entries * LASTING_ROWS_PER_ENTRY, MOST_LASTING_ROWS))
		return true;

	const char *text =
		"The profile is full, so further code samples and branches lose their threads, callers and paths. For a long run, give --interval.";

	warning_once("%s", text);
	profile_add_caveat(drain->profile, "profile-full", false, text);
	return false;
}

static void add_cgroup(const void *serial, const void *path, void *cgroups)
{
	cgroups_add(cgroups, *(const uint64_t *)serial, path);
}

static struct task place_of(struct drain *drain, uint64_t serial)
{
	uint32_t row = table_find(&drain->cgroups.table, &serial);

	if (!row)
		row = table_id(
			&drain->cgroups, .serial = serial,
			.place = cgroups_place(&drain->processes->cgroups, serial, drain->profile));
	return drain->cgroups.rows[row].place;
}

/* 0 if the process has gone. */
static string_id program_of(struct drain *drain, uint32_t pid)
{
	uint32_t row = table_find(&drain->programs.table, &pid);

	if (!row) {
		autofree char *name = file_text("/proc/%u/comm", pid);

		row = table_id(
			&drain->programs, .pid = pid,
			.name = profile_string(drain->profile, name ? strtok(name, "\n") : NULL));
	}
	return drain->programs.rows[row].name;
}

uint32_t drain_task(struct drain *drain, uint32_t pid, uint32_t tid,
		    const struct row_origin *origin)
{
	struct profile *profile = drain->profile;
	char comm[COMM_SIZE + 1] = {};

	memcpy(comm, origin->comm, COMM_SIZE);

	struct task place = place_of(drain, origin->cgroup);
	struct task task = {
		.pid = pid,
		.tid = tid,
		.comm = profile_string(profile, comm),
		.cgroup = place.cgroup,
	};

	if (profile->accesses.count + profile->hits.count > MOST_ROWS_BY_THREAD &&
	    !table_find(&profile->tasks.table, &task))
		task.tid = 0;
	if (!table_find(&profile->tasks.table, &task))
		task.program = tid == pid ? task.comm : program_of(drain, pid);

	uint32_t id = table_intern(&profile->tasks.table, &task);

	/* The host may have come to know their names since the row was added. */
	profile->tasks.rows[id].container = place.container;
	profile->tasks.rows[id].pod = place.pod;
	return id;
}

static uint32_t code_of(struct drain *drain, uint32_t pid, const struct code_use *use)
{
	struct kernel_function function = {};
	uint64_t time = use->time, ip = use->ip;

	processes_meet(drain->processes, pid, time, ip);
	if (is_kernel_address(arch_host(), ip)) {
		loader_kernel_function(drain->loader, ip, &function);
		return machine_live_kernel_code(drain->processes->machine, drain->profile, ip,
						function.module);
	}
	return runtimes_code_row(drain->runtimes, drain->profile, pid, use)
		       ?: machine_code(drain->processes->machine, drain->profile, pid, time, ip);
}

uint32_t drain_code(struct drain *drain, uint32_t pid, uint64_t time, uint64_t ip)
{
	return code_of(drain, pid, &(struct code_use){ .ip = ip, .time = time });
}

uint32_t drain_line(struct drain *drain, uint32_t pid, uint64_t address)
{
	struct address_entry key = { .address = address & ~(arch_host()->line_size - 1ULL),
				     .pid = pid };

	return drain->addresses.rows[table_find(&drain->addresses.table, &key)].line;
}

/* BPF saw the mapping at the sample, so its key says which line it is. The machine only names it.
 */
static uint32_t add_line(struct drain *drain, const struct access_key *key,
			 const struct access_value *value)
{
	struct line line = {
		.object = runtimes_line(drain->runtimes, key, value),
		.position = key->position,
		.space = key->space,
		.address = value->address & ~(arch_host()->line_size - 1ULL),
	};
	uint32_t id = machine_known_line(drain->processes->machine, drain->profile, key->pid,
					 value->origin.time, line);

	if (drain->plan->contents & CONTENT_PATHS)
		table_id(&drain->addresses, .address = line.address, .pid = key->pid, .line = id);
	return id;
}

static void add_evidence(uint64_t *into, const __u32 *seen, size_t count)
{
	for (size_t i = 0; i < count; i++)
		into[i] += seen[i];
}

static bool is_mapped(struct drain *drain, uint32_t pid, uint64_t time, uint64_t address)
{
	return is_kernel_address(arch_host(), address) ||
	       machine_find(drain->processes->machine, pid, time, address);
}

static void add_hardware_facts(struct drain *drain, struct line *line, const struct access_key *key,
			       const struct access_value *value)
{
	uint64_t time = value->origin.time;

	line->nodes |= memory_nodes_at(&drain->plan->nodes, value->physical);
	/* Each row counts its first page as a change, and the line should do so only once. */
	if (value->page_changes)
		line->page_changes += value->page_changes - (line->page_changes > 0);
	if (!is_mapped(drain, key->pid, time, key->ip) ||
	    !is_mapped(drain, key->pid, time, value->address))
		drain->profile->info.totals[MEM_NO_MAP] += value->seen[SEEN_SAMPLES];
}

/* The target's stack supplied the address, which may therefore be anything. */
static uint32_t stack_of_caller(struct drain *drain, const struct access_key *key, uint64_t time)
{
	uint64_t call = key->caller - 1;

	if (is_kernel_address(arch_host(), call) || !drain_has_room(drain))
		return 0;
	return table_id(&drain->profile->stacks, .code = drain_code(drain, key->pid, time, call));
}

uint32_t drain_access(struct drain *drain, const struct access_key *key,
		      const struct access_value *value)
{
	struct profile *profile = drain->profile;
	uint64_t time = value->origin.time;
	uint32_t code = code_of(
		drain, key->pid,
		&(struct code_use){ key->ip, time, .method = key->caller, .is_access = true });
	uint32_t line = add_line(drain, key, value);
	struct stacked_samples stacked = {
		.time = time,
		.ip = key->ip,
		.count = value->seen[SEEN_SAMPLES],
		.pid = key->pid,
		.stack = key->stack,
		.event = key->mem_class ? drain->plan->memory_event : 0,
	};
	/* In JIT code, a recipe's caller is the method that is being interpreted. */
	bool in_jit = profile->dsos.rows[profile->codes.rows[code].dso].kind == DSO_JIT;
	uint32_t stack = key->caller && !in_jit ? stack_of_caller(drain, key, time)
						: drain_stack(drain, &stacked);

	return table_id(
		&profile->accesses, .line = line, .offset = key->offset, .size = key->size,
		.kind = key->kind, .code = code, .stack = drain_outlined_stack(drain, code, stack),
		.task = drain_task(drain, key->pid, key->tid, &value->origin), .cpu = key->cpu,
		.mem_class = key->mem_class, .skipped = drain->skipped, .ip = key->ip);
}

void access_add_counts(struct profile *profile, uint32_t id, const struct access_value *value)
{
	struct access *access = &profile->accesses.rows[id];
	struct line *line = &profile->lines.rows[access->line];

	add_evidence(access->seen, value->seen, ARRAY_SIZE(value->seen));
	add_evidence(access->sums, value->sums, ARRAY_SIZE(value->sums));
	access->period += value->period;
	access->latency += value->latency;
	access->changed |= value->changed;
	add_routines(&access->routines, value->routines);
	line->watched |= value->watched | value->changed;
	/* It was admitted by a sign of sharing, and may have had samples before that. */
	if (!access->mem_class || (has_both_sources(profile) ? profile->info.hardware_fates
							     : profile->info.fates)[FATE_PRIVATE])
		line->partial = true;
}

static void add_access(const void *row_key, const void *value, void *context)
{
	const struct access_key *key = row_key;
	struct drain *drain = context;
	struct profile *profile = drain->profile;
	uint32_t id = drain_access(drain, key, value), line = profile->accesses.rows[id].line;

	access_add_counts(profile, id, value);
	if (drain->settling)
		settling_add(drain->settling, key, value);
	if (key->mem_class)
		add_hardware_facts(drain, &profile->lines.rows[line], key, value);
}

void site_add_counts(struct site *site, uint32_t kind, const struct site_value *value)
{
	add_evidence(site->seen, value->seen, ARRAY_SIZE(value->seen));
	site->kind |= kind;
	site->revisits += value->revisits;
}

static void add_site(const void *row_key, const void *row_value, void *context)
{
	const struct site_key *key = row_key;
	const struct site_value *value = row_value;
	struct drain *drain = context;
	uint64_t ip = drain_has_room(drain) ? key->ip : 0;
	struct code_use use = { key->ip, value->time, .is_access = true };
	struct site *site =
		table_get(&drain->profile->sites, .code = code_of(drain, key->pid, &use), .ip = ip);

	site_add_counts(site, key->kind, value);
	site->skipped += (uint64_t)drain->skipped * value->seen[SEEN_SAMPLES];
}

static uint32_t event_row(struct drain *drain, size_t index)
{
	return table_id(
		&drain->profile->events,
		.name = profile_string(drain->profile, drain->plan->events.items[index].name));
}

static void add_hit(const void *row_key, const void *row_value, void *context)
{
	const struct hit_key *key = row_key;
	const struct hit_value *value = row_value;
	struct drain *drain = context;
	uint64_t time = value->origin.time;
	struct stacked_samples stacked = {
		.time = time,
		.ip = key->ip,
		.count = value->samples,
		.pid = key->pid,
		.stack = key->stack,
		.event = MIN(key->event, drain->plan->events.count - 1),
	};
	uint32_t event = event_row(drain, stacked.event);
	bool room = drain_has_room(drain);
	struct hit *hit =
		table_get(&drain->profile->hits, .code = drain_code(drain, key->pid, time, key->ip),
			  .stack = room ? drain_stack(drain, &stacked) : 0,
			  .task = room ? drain_task(drain, key->pid, key->tid, &value->origin) : 0,
			  .event = event);

	if (!room)
		drain->profile->info.unplaced += value->samples;
	hit->samples += value->samples;
	hit->period += value->period;
	drain->profile->events.rows[event].samples += value->samples;
	drain->profile->events.rows[event].period += value->period;
}

static void add_counters(struct profile_info *info, const struct counters *counters)
{
	for (int i = 0; i < FATE_COUNT; i++)
		info->fates[i] += counters->fates[i];
	for (int i = 0; info->contents & CONTENT_BOTH_SOURCES && i < FATE_COUNT; i++)
		info->hardware_fates[i] += counters->hardware_fates[i];
	for (int i = 0; i < MEM_COUNTER_COUNT; i++)
		info->totals[i] += counters->totals[i];
	info->branches += counters->branches;
	info->mispredicted += counters->mispredicted;
	info->bad_stacks += counters->bad_stacks;
	info->unplaced += counters->unplaced;
	info->cut_stacks += counters->cut_stacks;
}

void drain_init(struct drain *drain)
{
	table_init(&drain->cgroups.table, sizeof(struct cgroup_entry), sizeof(uint64_t));
	table_init(&drain->programs.table, sizeof(struct program_entry), sizeof(uint32_t));
	table_init(&drain->addresses.table, sizeof(struct address_entry),
		   offsetof(struct address_entry, line));
	table_init(&drain->stacks.table, sizeof(struct stack_node), sizeof(uint32_t));
	table_init(&drain->calls.table, sizeof(struct call_entry), sizeof(uint32_t));
}

void drain_deinit(struct drain *drain)
{
	table_deinit(&drain->cgroups.table);
	table_deinit(&drain->programs.table);
	table_deinit(&drain->addresses.table);
	table_deinit(&drain->stacks.table);
	table_deinit(&drain->calls.table);
}

int drain_generation(struct drain *drain, struct counters *counters)
{
	struct loader *loader = drain->loader;

	loader_sum(loader, drain->generation, counters);
	add_counters(&drain->profile->info, counters);
	for (int fate = 0; fate < FATE_COUNT; fate++)
		drain->profile->info.skipped[fate] += drain->skipped * counters->fates[fate];
	for (unsigned int cpu = 0; cpu < loader->cpu_count; cpu++)
		*loader_counters(loader, cpu, drain->generation) = (struct counters){};

	drain_init(drain);

	int status = loader_empty(loader->bpf->maps.cgroup_paths, add_cgroup,
				  &drain->processes->cgroups) ||
		     drain_stack_nodes(drain) ||
		     loader_empty(DRAINED_MAP(drain, accesses), add_access, drain) ||
		     loader_empty(DRAINED_MAP(drain, sites), add_site, drain) ||
		     loader_empty(DRAINED_MAP(drain, hits), add_hit, drain);

	vec_for_each(source, &drain->plan->drains)
		status = status ?: (*source)(drain);
	drain_deinit(drain);
	return status ? -1 : 0;
}
