#include "collect/sampler/runtimes.h"

#include <bpf/bpf.h>
#include <string.h>

#include "base/clock.h"
#include "base/diag.h"
#include "collect/sampler/loader.h"

/* For about 800 snapshots of a heap. */
#define QUEUE_BYTES (1 << 20)
/* Snapshots may take a quarter as much time as all else, and can save up this much of it. */
#define TIME_SHARE 4
#define MOST_CREDIT_NS (250 * NS_PER_MS)

/* NULL unless the process has a runtime that makes code, and no file holds this code. */
static struct instance *maker_of(struct runtimes *runtimes, uint32_t pid, uint64_t time,
				 uint64_t ip)
{
	struct instance *instance = instances_meet(&runtimes->instances, pid, time);

	if (!instance || !instance->names_code)
		return NULL;
	return machine_is_jit(runtimes->instances.machine, pid, time, ip) ? instance : NULL;
}

static int serve_snapshot(void *context, void *data, size_t size)
{
	struct runtimes *runtimes = context;
	struct snapshot snapshot = {};

	memcpy(&snapshot, data, MIN(size, sizeof(snapshot)));
	if (now_ns() > runtimes->deadline) {
		runtimes->skipped++;
		return 0;
	}

	struct instance *instance =
		instances_meet(&runtimes->instances, snapshot.pid, snapshot.time);

	if (!instance || !instance->facts.snapshots)
		return 0;
	runtimes->skipped += !objects_learn(&runtimes->objects, instance, &snapshot);
	/* Its row may be drained only after the process has gone. */
	if (maker_of(runtimes, snapshot.pid, snapshot.time, snapshot.ip))
		code_spans_find(&instance->spans, &instance->remote,
				&(struct code_use){ snapshot.ip, snapshot.time,
						    .method = snapshot.caller, .is_access = true });
	return 0;
}

static bool open_queue(struct runtimes *runtimes)
{
	if (runtimes->snapshots)
		return true;

	int queue = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "snapshot_queue", 0, 0, QUEUE_BYTES, NULL);

	if (queue >= 0 && !bpf_map_update_elem(bpf_map__fd(runtimes->loader->bpf->maps.snapshots),
					       &(uint32_t){ 0 }, &queue, BPF_ANY))
		runtimes->snapshots = ring_buffer__new(queue, serve_snapshot, runtimes, NULL);
	if (runtimes->snapshots)
		runtimes->queue = queue;
	else
		close_indirect(&queue);
	return runtimes->snapshots;
}

static void publish(struct instances *instances, uint32_t pid, const struct runtime_facts *facts)
{
	struct runtimes *runtimes = (struct runtimes *)instances;
	struct sampler *bpf = runtimes->loader->bpf;
	int map = bpf_map__fd(bpf->maps.runtimes);

	if (!runtimes->for_lines)
		return;
	if (!facts)
		bpf_map_delete_elem(map, &pid);
	else if ((facts->snapshots && !open_queue(runtimes)) ||
		 bpf_map_update_elem(map, &pid, facts, BPF_ANY))
		warning_once(
			"BPF has no room for a Java or Go process, so its data may lack names: %m. Sample fewer processes, or raise the memory limit.");
	else
		bpf->bss->any_runtime = true;
}

void runtimes_init(struct runtimes *runtimes, struct loader *loader, struct machine *machine,
		   bool for_lines)
{
	*runtimes = (struct runtimes){
		.instances = { .machine = machine, .publish = publish },
		.loader = loader,
		.queue = -1,
		.for_lines = for_lines,
	};
	objects_init(&runtimes->objects);
}

void runtimes_deinit(struct runtimes *runtimes)
{
	if (!runtimes->loader)
		return;
	instances_deinit(&runtimes->instances);
	objects_deinit(&runtimes->objects);
	ring_buffer__free(take(runtimes->snapshots));
	close_indirect(&runtimes->queue);
}

void runtimes_serve(struct runtimes *runtimes)
{
	if (!runtimes->snapshots)
		return;

	uint64_t now = now_ns();

	runtimes->credit_ns = MIN(runtimes->credit_ns + (now - runtimes->last_served) / TIME_SHARE,
				  MOST_CREDIT_NS);
	runtimes->deadline = now + runtimes->credit_ns;
	ring_buffer__consume(runtimes->snapshots);
	runtimes->last_served = now_ns();
	runtimes->credit_ns -= MIN(runtimes->credit_ns, runtimes->last_served - now);
}

const struct runtime_code *runtimes_code_at(struct runtimes *runtimes, const struct sample *sample,
					    uint64_t ip, struct remote **process)
{
	struct instance *instance = maker_of(runtimes, sample->pid, sample->origin.time, ip);
	struct code_use use = { .ip = ip, .time = sample->origin.time, .may_be_new = true };

	*process = instance ? &instance->remote : NULL;
	return instance ? code_spans_find(&instance->spans, &instance->remote, &use) : NULL;
}

uint32_t runtimes_code_row(struct runtimes *runtimes, struct profile *profile, uint32_t pid,
			   const struct code_use *use)
{
	struct instance *instance = maker_of(runtimes, pid, use->time, use->ip);

	if (!instance)
		return 0;
	return code_spans_row(
		&instance->spans, &instance->remote, use, profile,
		machine_jit_dso(runtimes->instances.machine, profile, pid, use->time));
}

uint64_t runtimes_line(struct runtimes *runtimes, const struct access_key *key,
		       const struct access_value *value)
{
	struct object_access access = { key->object, value->address, value->origin.time,
					key->epoch };
	const struct instance *instance =
		key->space == SPACE_PRIVATE
			? instances_meet(&runtimes->instances, key->pid, access.time)
			: NULL;

	return instance ? objects_line(&runtimes->objects, instance, access) : key->object;
}

void runtimes_review(struct runtimes *runtimes, const struct profile *profile)
{
	instances_review(&runtimes->instances);
	objects_sweep(&runtimes->objects, profile);
}

static bool has_approximate_lines(const struct profile *profile)
{
	table_for_each(id, &profile->frames)
		if (profile->frames.rows[id].approximate)
			return true;
	return false;
}

void runtimes_finish(struct runtimes *runtimes, struct profile *profile)
{
	uint64_t dropped = runtimes->loader->bpf->bss->dropped_snapshots.count;
	uint64_t unread =
		take_or(runtimes->skipped, 0) + dropped - take_or(runtimes->reported, dropped);
	autofree char *text = xasprintf(
		"%lu sampled addresses came too fast to be looked up, so some Java data may have no name. A lower -F gives fewer.",
		unread);

	objects_name(&runtimes->objects, profile);
	instances_add_caveats(&runtimes->instances, profile);
	if (unread)
		profile_add_caveat(profile, "runtime-overload", false, text);
	if (has_approximate_lines(profile))
		profile_add_caveat(
			profile, "approximate-lines", false,
			"Java lines marked ~, and their inlined methods, are those of nearby code. For exact ones, run java with -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints.");
}
