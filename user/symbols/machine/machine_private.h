/* The side of a machine that only this folder sees. */
#pragma once

#include "symbols/machine/kernel.h"
#include "symbols/machine/machine.h"
#include "symbols/machine/space.h"

/* What a pid had mapped from `time` until the next version. */
struct version {
	uint64_t time;
	uint64_t address_space; /* a fork or an exec starts a new one */
	struct space *space;
};

struct process {
	uint32_t pid;
	VEC(struct version) versions; /* never empty */
	bool exited;
	uint64_t exit_time;
	struct origin origin; /* as last seen, or as inherited */
	struct jit_dump_file dump;
	uint64_t dump_address_space;
	UT_hash_handle hh;
};

struct dso_image {
	uint64_t key; /* see dso_key() */
	struct image *image;
};

struct machine {
	bool live;
	struct search search;
	struct roots roots;
	struct images images;
	struct kernel kernel;
	struct process *processes;
	uint64_t address_spaces;
	uint64_t period;		    /* counts the calls of machine_expire(), from 1 */
	TABLE(struct dso_image) dso_images; /* the images that rows name */
	struct profile name_cache;	    /* see name_cache.h */
	struct derived resident;	    /* the worker of resident.h, if there is one */
	uint64_t resident_needed;	    /* when a profile last had a large file */
	uint64_t names_room; /* in that worker: the memory in which it may keep what it parsed */
};

/* The process, added if it is new. */
struct process *machine_process(struct machine *machine, uint32_t pid);

struct version *process_version(const struct process *process, uint64_t time);

/* NULL if nothing is known there. `*space` is the one that holds the region. */
const struct region *process_region(const struct process *process, uint64_t time, uint64_t address,
				    const struct space **space);

/* Reads the process's root and user anew. Gives its /proc directory, or a negative errno. */
int process_visit(struct machine *machine, struct process *process);

/* What tells a dso from all others, in any profile. */
uint64_t dso_key(const struct profile *profile, uint32_t dso);

/* The image of a dso, or NULL. */
struct image *machine_image_of(struct machine *machine, const struct profile *profile,
			       uint32_t dso);

/* Lets go of the images that no row has named in this period, and starts the next. */
void machine_next_period(struct machine *machine);
