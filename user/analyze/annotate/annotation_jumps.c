/* Room for jump arrows, in a gutter of a few lanes. */
#include "analyze/annotate/annotation_private.h"

/* In instructions. Nobody follows a longer arrow, and the bound keeps the work linear. */
#define LONGEST_ARROW 256

struct arrow {
	uint32_t jump, first, last;
};

static int shortest_first(const void *left, const void *right)
{
	const struct arrow *a = left, *b = right;

	return COMPARE(a->last - a->first, b->last - b->first) ?: COMPARE(a->jump, b->jump);
}

static bool is_free(const struct annotation *annotation, const struct arrow *arrow, size_t lane)
{
	for (uint32_t i = arrow->first; i <= arrow->last; i++)
		if (annotation->instructions.items[i].lanes[lane] != NO_INSTRUCTION)
			return false;
	return true;
}

static void place_arrow(struct annotation *annotation, const struct arrow *arrow)
{
	for (unsigned int lane = 0; lane < JUMP_LANES; lane++) {
		if (!is_free(annotation, arrow, lane))
			continue;
		for (uint32_t i = arrow->first; i <= arrow->last; i++)
			annotation->instructions.items[i].lanes[lane] = arrow->jump;
		annotation->lane_count = MAX(annotation->lane_count, lane + 1);
		return;
	}
}

void annotation_draw_jumps(struct annotation *annotation)
{
	struct annotated_instruction *instructions = annotation->instructions.items;
	autofree VEC(struct arrow) arrows = {};

	for (uint32_t i = 0; i < annotation->instructions.count; i++) {
		uint32_t target = instructions[i].target;

		for (size_t lane = 0; lane < JUMP_LANES; lane++)
			instructions[i].lanes[lane] = NO_INSTRUCTION;
		if (target == NO_INSTRUCTION)
			continue;
		instructions[target].is_target = true;
		if (target != i && MAX(i, target) - MIN(i, target) <= LONGEST_ARROW)
			vec_push(&arrows, (struct arrow){ i, MIN(i, target), MAX(i, target) });
	}
	vec_sort(&arrows, shortest_first);
	vec_for_each(arrow, &arrows)
		place_arrow(annotation, arrow);
}
