/* Turns the rows of one quiet generation of the maps into rows of a profile. */
#pragma once

#include "collect/sampler/loader.h"
#include "collect/sampler/runtimes.h"
#include "collect/sampler/settling.h"
#include "collect/target/processes.h"

/* A profile is cut down to half of this when it outgrows it. */
#define MOST_ACCESS_ROWS 50000

struct cgroup_entry {
	uint64_t serial;
	struct task place;
};

struct program_entry {
	uint32_t pid;
	string_id name;
};

struct address_entry {
	uint64_t address;
	uint32_t pid;
	uint32_t line;
};

struct call_entry {
	uint32_t code;
	bool keeps_caller;
};

struct stack_node {
	uint32_t id; /* as BPF gave it */
	uint32_t caller;
	uint64_t address;
};

/* A row of BPF's, as far as its callers are concerned. */
struct stacked_samples {
	uint64_t time, ip, count;
	uint32_t pid, stack;
	uint32_t event; /* in the plan */
};

struct drain {
	struct loader *loader;
	const struct plan *plan;
	struct processes *processes;
	struct runtimes *runtimes;
	struct profile *profile;
	struct settling *settling; /* NULL if the rate is fixed */
	unsigned int generation;
	unsigned int skipped; /* as in struct access */
	TABLE(struct cgroup_entry) cgroups;
	TABLE(struct program_entry) programs;
	TABLE(struct address_entry) addresses;
	TABLE(struct stack_node) stacks;
	TABLE(struct call_entry) calls;
};

#define DRAINED_MAP(drain, name)                                   \
	((drain)->generation ? (drain)->loader->bpf->maps.name##_1 \
			     : (drain)->loader->bpf->maps.name##_0)

/* These two deal with the tables alone. */
void drain_init(struct drain *drain);
void drain_deinit(struct drain *drain);

/*
 * Adds the generation's rows and counters to the profile, and gives those counters. Set all of
 * `drain` but its tables.
 */
int drain_generation(struct drain *drain, struct counters *counters);

/* False, with a caveat, once the profile can take no more rows that name a thread or a stack. */
bool drain_has_room(const struct drain *drain);

/* For a source's own rows: the profile's ids of what their keys hold. */
uint32_t drain_task(struct drain *drain, uint32_t pid, uint32_t tid,
		    const struct row_origin *origin);
uint32_t drain_code(struct drain *drain, uint32_t pid, uint64_t time, uint64_t ip);
uint32_t drain_stack(struct drain *drain, const struct stacked_samples *row);
/* Corrects the stack of the code `id`, if that is a call on which an outlined atomic is counted. */
uint32_t drain_outlined_stack(struct drain *drain, uint32_t id, uint32_t stack);

/* The row for one of BPF's, without its counts. */
uint32_t drain_access(struct drain *drain, const struct access_key *key,
		      const struct access_value *value);
void access_add_counts(struct profile *profile, uint32_t id, const struct access_value *value);
void site_add_counts(struct site *site, uint32_t kind, const struct site_value *value);

/* The line of an address that this generation has an access for; 0 if it has none. */
uint32_t drain_line(struct drain *drain, uint32_t pid, uint64_t address);

/* Moves the generation's stacks into `drain`, for drain_stack(). */
int drain_stack_nodes(struct drain *drain);
