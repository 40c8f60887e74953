#include "symbols/data/claims.h"

/* Pointers further into a local struct are found by its type, when they are loaded. */
#define MAX_WORDS 4

static void add_pointer(claim_list *claims, struct claim claim)
{
	const struct binding *binding = claim.binding;
	bool whole = !type_is_record(binding->type) || binding->type->role == ROLE_WRAPPER;

	claim.root = (struct root){
		.kind = ROOT_POINTEE,
		.type = pointee_at(binding->type, binding->piece_offset + claim.word),
		.name = whole && binding->type->kind != TYPE_ARRAY ? binding->name : NULL,
		.by_local = true,
	};
	if (claim.root.type)
		vec_push(claims, claim);
}

void claims_collect(claim_list *claims, const struct routine *routine,
		    const struct flowgraph *graph)
{
	vec_for_each(binding, &routine->bindings) {
		int64_t size = binding->piece_size ?: type_complete(binding->type)->size;
		struct claim claim = {
			.binding = binding,
			.first = binding->set_at_low ? flowgraph_find(graph, binding->low) : 0,
		};

		if (!binding->in_memory) {
			if (size == WORD_SIZE)
				add_pointer(claims, claim);
			continue;
		}
		claim.kind = CLAIM_SLOT;
		for (; claim.word < MIN(size, MAX_WORDS * WORD_SIZE); claim.word += WORD_SIZE)
			add_pointer(claims, claim);
		/* Its memory may be put to another use as soon as the range ends. */
		vec_push(claims, ((struct claim){
					 .kind = CLAIM_LOCAL,
					 .binding = binding,
					 .root = { .kind = ROOT_LOCAL,
						   .type = binding->type,
						   .name = binding->name },
				 }));
	}
}

bool claim_address(const struct claim *claim, const struct dataflow *flow, uint32_t vertex,
		   struct sum *address)
{
	const struct binding *binding = claim->binding;
	struct sum base =
		binding->base == BASE_FRAME
			? sum_of(UNKNOWN_FRAME, 1)
			: dataflow_register(flow, binding->at_entry ? 0 : vertex, binding->base);

	base.constant += binding->offset + claim->word;
	if (claim->kind == CLAIM_SLOT)
		return dataflow_slot(flow, vertex, &base, address);
	*address = base;
	return true;
}
