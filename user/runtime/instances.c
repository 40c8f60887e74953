#include "runtime/instances.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/pid_table.h"
#include "symbols/machine/machine_private.h"

/* A runtime may be loaded at any time, but most are at once. So the waits grow with age. */
#define SHORTEST_WAIT_NS (5 * NS_PER_MS)
#define LONGEST_WAIT_NS (5 * NS_PER_S)
#define AGE_PER_WAIT 8

static const struct runtime *const runtimes[] = { &hotspot_runtime, &go_runtime };

static void forget(struct instances *instances, struct instance *instance)
{
	if (instance->opened)
		instances->publish(instances, instance->pid, NULL);
	HASH_DEL(instances->by_pid, instance);
	code_spans_deinit(&instance->spans);
	free(instance->missing);
	free(instance);
}

void instances_deinit(struct instances *instances)
{
	while (instances->by_pid)
		forget(instances, instances->by_pid);
}

static bool find_symbols(struct instance *instance, const struct runtime *runtime,
			 struct binary *binary, const struct mapping *code)
{
	uint64_t bias;

	if (!binary_bias(binary, code->start, code->end - code->start, code->offset, &bias))
		return false;
	for (size_t i = 0; i < MOST_RUNTIME_SYMBOLS && runtime->symbols[i]; i++) {
		uint64_t address = binary_symbol_address(binary, runtime->symbols[i]);

		if (!i && !address)
			return false;
		instance->symbols[i] = address ? address + bias : 0;
	}
	return true;
}

/* A file that is a runtime's but lacks its symbols settles the matter too. */
static void search(struct instance *instance, const struct space *space)
{
	for (const struct region *region = space_above(space, 0); region;
	     region = space_above(space, region->mapping.end)) {
		if (!region->image || !(region->mapping.prot & PROT_EXEC))
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++) {
			/* A file is open already if its code has been sampled. */
			struct binary *binary =
				runtimes[i]->is_in(region->image->path, region->image->binary)
					? image_binary(region->image)
					: NULL;

			if (!binary)
				continue;
			if (find_symbols(instance, runtimes[i], binary, &region->mapping))
				instance->remote.runtime = runtimes[i];
			else
				instance->next_try = UINT64_MAX;
			return;
		}
	}
}

static void try_to_open(struct instances *instances, struct instance *instance)
{
	struct remote *remote = &instance->remote;
	struct runtime_opening opening;
	uint32_t collections;

	remote_open(remote, instance->symbols, &opening);
	free(take(instance->missing));
	if (remote->error == EPERM)
		instance->missing = xstrdup(
			"Its memory cannot be read. Run bpfc2c with sudo, or grant CAP_SYS_PTRACE.");
	else if (opening.missing[0])
		instance->missing = xstrdup(opening.missing);
	if (!opening.ready)
		return;
	code_spans_init(&instance->spans);
	instance->names_code = opening.names_code && remote->runtime->code;
	instance->facts = opening.facts;
	instance->facts.snapshots &= remote->runtime->object != NULL;
	if (remote_read(remote, opening.facts.collections, &collections, sizeof(collections)))
		instance->first_epoch = epoch_of(collections);
	instances->publish(instances, instance->pid, &instance->facts);
	instance->opened = now_ns();
}

struct instance *instances_meet(struct instances *instances, uint32_t pid, uint64_t time)
{
	const struct process *process = pid_table_find(instances->machine->processes, pid);

	if (!pid || !process)
		return NULL;

	uint64_t address_space = process_version(process, time)->address_space;
	const struct version *present = process_version(process, UINT64_MAX);
	struct instance *instance = pid_table_find(instances->by_pid, pid);

	/* What the process was before an exec can no longer be read. */
	if (instance && instance->address_space != present->address_space)
		forget(instances, instance);
	if (address_space != present->address_space)
		return NULL;
	instance = pid_table_get(instances->by_pid, pid);
	instance->address_space = address_space;
	instance->remote.pid = pid;
	instance->first_met = instance->first_met ?: time;
	instance->sampled = true;
	if (!instance->opened && time >= instance->next_try) {
		uint64_t wait = (time - MIN(time, instance->first_met)) / AGE_PER_WAIT;

		instance->next_try = now_ns() + MIN(MAX(wait, SHORTEST_WAIT_NS), LONGEST_WAIT_NS);
		if (!instance->remote.runtime)
			search(instance, present->space);
		if (instance->remote.runtime)
			try_to_open(instances, instance);
	}
	return instance->opened ? instance : NULL;
}

void instances_review(struct instances *instances)
{
	struct instance *instance, *next;

	HASH_ITER(hh, instances->by_pid, instance, next)
		if (!pid_table_find(instances->machine->processes, instance->pid) &&
		    !(instance->sampled && instance->missing))
			forget(instances, instance);
}

void instances_add_caveats(struct instances *instances, struct profile *profile)
{
	for (struct instance *each = instances->by_pid; each; each = each->hh.next) {
		if (!take_or(each->sampled, false) || !each->missing)
			continue;

		autofree char *text =
			xasprintf("Some %s names are missing for process %u. %s",
				  each->remote.runtime->name, each->pid, each->missing);

		profile_add_caveat(profile, "runtime-names", false, text);
	}
}
