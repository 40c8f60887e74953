/* Call trees and branch history, as text and as JSON. */
#pragma once

#include "analyze/callers/calltree.h"
#include "report/envelope.h"
#include "report/location.h"

/* Text leaves out the parts of a tree that weigh less than this share of the whole. */
#define CALLTREE_MIN_SHARE 0.005
/* Paths fork far more often than stacks do. */
#define HISTORY_MIN_SHARE 0.02

/* Trees start from the sample, unless the caller's order was asked for. */
struct chain_options chain_options_of(const struct report_options *options);

/* Writes a sorted tree, `indent` columns in, with each fork's percentage of `whole`. */
void calltree_text(FILE *out, const struct report *report, const struct calltree *tree,
		   uint64_t whole, double min_share, unsigned int indent);

/*
 * A sorted tree as a flat list, parents first, each node with its "depth": nesting would pass the
 * limits of common parsers. Nodes that weigh less than `least` are listed, but not their children.
 */
json_t *calltree_json(const struct report *report, const struct calltree *tree, uint64_t least);

/* One link, as in calltree_json(), without depth and samples. */
json_t *link_json(const struct report *report, const struct link *link, double iterations);

/* The function of a frame; without one, as code_label(). The caller frees it. */
char *link_function(const struct report *report, const struct link *link);

/* A frame in words. */
struct code_place link_place(const struct report *report, const struct link *link);

static inline void place_deinit(struct code_place *place)
{
	free(place->function);
	free(place->source);
}

/* Says how many stacks are incomplete, if any are: they make the callers' shares too low. */
void print_stack_losses(FILE *out, const struct report *report);

/* The callers of memory accesses, or with --branch-history their paths. */
struct access_callers;

/* NULL if the profile has none or the options want none; the functions below accept that. */
struct access_callers *access_callers_create(const struct report *report);
void access_callers_destroy(struct access_callers *callers);

/* One tree for these access rows, without their own frames. Writes nothing if it is empty. */
void access_callers_text(FILE *out, const struct access_callers *callers, const uint32_t *accesses,
			 size_t count, unsigned int indent);

/* Sets "callers" in `object`, and with --branch-history "history". */
void access_callers_json(json_t *object, const struct access_callers *callers,
			 const uint32_t *accesses, size_t count);
