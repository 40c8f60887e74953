#include "arch/arms.h"

#include "arch/block.h"

enum arm {
	ARM_NONE,
	ARM_FALLING,
	ARM_JUMPING,
	ARM_BOTH, /* from the comparison to the branch */
};

/* Marks what runs from the branch up to `last`. False if other code, or the other arm, leads there.
 */
static bool mark_arm(const struct region *region, uint32_t branch, uint32_t last, enum arm arm,
		     uint8_t *arms)
{
	autofree vertex_list stack = {};

	vec_push(&stack, last);
	while (stack.count) {
		uint32_t id = stack.items[--stack.count];

		if (id == branch || arms[id] == arm)
			continue;
		if (!id || id == region->sampled || arms[id])
			return false;
		arms[id] = arm;
		vec_for_each(from, &region_vertex(region, id)->predecessors)
			vec_push(&stack, *from);
	}
	return true;
}

/* The flag states at the branch that lead to the falling arm; 0 if they do not decide it. */
static uint32_t mark_arms(const struct region *region, uint32_t branch, uint8_t *arms)
{
	const struct instruction *decider = &region_vertex(region, branch)->instruction;
	uint32_t last = region->sampled - 1;

	if (decider->flow != FLOW_BRANCH || decider->taken_if == ANY_FLAGS ||
	    region_vertex(region, last)->instruction.flow != FLOW_NEXT)
		return 0;
	vec_for_each(from, &region_vertex(region, region->sampled)->predecessors)
		if (!mark_arm(region, branch, *from, *from == last ? ARM_FALLING : ARM_JUMPING,
			      arms))
			return 0;

	bool taken = arms[flowgraph_find(&region->graph, decider->target)] == ARM_FALLING;

	if (taken == (arms[branch + 1] == ARM_FALLING))
		return 0;
	return taken ? decider->taken_if : ~decider->taken_if;
}

static bool keeps_flags(const struct region *region, const uint8_t *arms)
{
	for (uint32_t id = 1; id < region->graph.vertices.count; id++)
		if (arms[id] && region_vertex(region, id)->instruction.writes_flags)
			return false;
	return true;
}

static bool keeps_operands(const struct region *region, const uint8_t *arms,
			   const struct instruction *compare)
{
	const struct memory_operand *slot = compare->memory_count ? compare->memory : NULL;
	uint64_t read = 1ULL << (slot ? slot->base : compare->destination);

	if (slot && (slot->segment || slot->opaque || !operand_is_slot(region->graph.arch, slot)))
		return false;
	if (compare->comparison != COMPARISON_RESULT && compare->source < MAX_REGISTERS)
		read |= 1ULL << compare->source;
	for (uint32_t id = 1; id < region->graph.vertices.count; id++) {
		const struct memory_operand *written =
			instruction_writes_to(&region_vertex(region, id)->instruction);

		if (arms[id] &&
		    (region_writes(region, id) & read ||
		     (slot && written && operands_may_alias(region->graph.arch, slot, written))))
			return false;
	}
	return true;
}

static struct recipe_comparison comparison_of(const struct instruction *compare)
{
	struct recipe_step left = { .base = compare->destination,
				    .index = REGISTER_NONE,
				    .size = compare->destination_size };
	struct recipe_step right = left;

	if (compare->comparison != COMPARISON_RESULT) {
		right.base = compare->source;
		right.displacement = compare->immediate;
	}
	if (compare->memory_count) {
		left.base = compare->memory->base;
		left.displacement = compare->memory->displacement;
		left.load = true;
	}
	return (struct recipe_comparison){ left, right,
					   compare->comparison == COMPARISON_SUBTRACT };
}

void recipe_tell_arms_apart(struct recipe *recipe, const struct region *region)
{
	if (!region->sampled ||
	    !boundaries_jumped_if(region->boundaries,
				  region_vertex(region, region->sampled)->instruction.address))
		return;

	autofree uint8_t *arms = xcalloc(region->graph.vertices.count + 1, sizeof(*arms));
	uint32_t id = region_vertex(region, region->sampled)->dominator;
	uint32_t fell_in_if = mark_arms(region, id, arms);

	if (!fell_in_if)
		return;

	bool own_comparison = region_vertex(region, id)->instruction.comparison;

	if (own_comparison || !keeps_flags(region, arms)) {
		for (;
		     id && !own_comparison && !region_vertex(region, id)->instruction.writes_flags;
		     id = region_sole_predecessor(region, id))
			arms[id] = ARM_BOTH;

		const struct instruction *compare = &region_vertex(region, id)->instruction;

		if (!compare->comparison || !keeps_operands(region, arms, compare))
			return;
		recipe->comparison = comparison_of(compare);
	}
	recipe->fell_in_if = fell_in_if;
}
