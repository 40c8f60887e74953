/* Joins the languages' runtimes to BPF: tells it their facts, and has them name what it samples. */
#pragma once

#include "recipe.h"
#include "runtime/objects.h"

struct loader;

struct runtimes {
	struct instances instances; /* first, for its callback */
	struct objects objects;
	struct loader *loader;
	struct ring_buffer *snapshots; /* NULL until a runtime needs it */
	int queue;		       /* its map */
	bool for_lines;		       /* else only code is named, which needs nothing of BPF */
	uint64_t last_served, credit_ns, deadline;
	uint64_t skipped;  /* snapshots of this period for which there was no time or no room */
	uint64_t reported; /* of those that BPF has dropped */
};

void runtimes_init(struct runtimes *runtimes, struct loader *loader, struct machine *machine,
		   bool for_lines);
void runtimes_deinit(struct runtimes *runtimes);

/* Learns what the snapshots show that BPF has sent. */
void runtimes_serve(struct runtimes *runtimes);

/* What a runtime says of the code at a miss, and the process to read it from; or NULL. */
const struct runtime_code *runtimes_code_at(struct runtimes *runtimes, const struct sample *sample,
					    uint64_t ip, struct remote **process);

/* The named row of an instruction that a runtime made; else 0. */
uint32_t runtimes_code_row(struct runtimes *runtimes, struct profile *profile, uint32_t pid,
			   const struct code_use *use);

/* The `object` of a row's line. */
uint64_t runtimes_line(struct runtimes *runtimes, const struct access_key *key,
		       const struct access_value *value);

/* For each drain: forgets what is no longer needed. */
void runtimes_review(struct runtimes *runtimes, const struct profile *profile);

/* At the end of a period: names the data, and says what could not be named. */
void runtimes_finish(struct runtimes *runtimes, struct profile *profile);
