/*
 * The objects that were accessed on each line. One address holds other objects after a collection,
 * so each set of objects that was seen there is a line of its own in the profile: a tenancy.
 */
#pragma once

#include "runtime/instances.h"
#include "runtime/line_layout.h"

struct known_type {
	uint64_t address_space, id;
	/* End of key. */
	struct runtime_type *type; /* NULL if it could not be read */
};

struct tenancy {
	uint64_t object, position; /* as in struct line */
	/* End of key. */
	uint64_t last_seen;
	struct line_objects objects;
};

/* What the snapshots of one epoch showed of a line. */
struct line_epoch {
	uint64_t address_space, position, epoch;
	/* End of key. */
	uint64_t object; /* of its tenancy */
	uint64_t proven; /* a mask of the bytes of the objects that they showed */
	uint64_t last_seen;
};

struct objects {
	TABLE(struct known_type) types;
	TABLE(struct tenancy) tenancies;
	TABLE(struct line_epoch) epochs;
	uint64_t last_sweep;
};

void objects_init(struct objects *objects);
void objects_deinit(struct objects *objects);

/* False if there was no room for what it shows. */
bool objects_learn(struct objects *objects, struct instance *instance,
		   const struct snapshot *snapshot);

/* A sampled access to private memory. */
struct object_access {
	uint64_t address_space, address, time;
	uint16_t epoch;
};

/* The `object` for the key of its line. */
uint64_t objects_line(const struct objects *objects, const struct instance *instance,
		      struct object_access access);

/* Now and then forgets what is neither recent nor in the profile. */
void objects_sweep(struct objects *objects, const struct profile *profile);

/* Gives the profile's lines their fields. */
void objects_name(const struct objects *objects, struct profile *profile);
