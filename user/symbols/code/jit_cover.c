#include "symbols/code/jit_cover.h"

#include <string.h>

#include "base/alloc.h"
#include "base/sort.h"
#include "base/table.h"

void jit_cover_init(struct jit_cover *cover, const struct jit_symbol *symbols, size_t count)
{
	*cover = (struct jit_cover){ symbols, count, xcalloc(2 * count, sizeof(*cover->tree)) };
}

void jit_cover_deinit(struct jit_cover *cover)
{
	free(cover->tree);
}

static void add_claim(struct jit_claim *claim, const struct jit_claim *other)
{
	if (!other->position)
		return;

	bool several = other->several || claim->position;
	bool disputed = claim->disputed || other->disputed ||
			(claim->position && claim->name != other->name);

	if (other->position >= claim->position)
		*claim = *other;
	claim->several = several;
	claim->disputed = disputed;
}

/* The first one at or above an address. */
static size_t leaf_at(const struct jit_cover *cover, uint64_t address)
{
	return cover->count + partition_point(i, cover->count, cover->symbols[i].address < address);
}

void jit_cover_add(struct jit_cover *cover, uint64_t position, uint64_t start, uint64_t size,
		   const char *name)
{
	struct jit_claim claim = { position + 1, start, .name = hash_bytes(name, strlen(name)) };

	for (size_t low = leaf_at(cover, start), high = leaf_at(cover, start + size); low < high;
	     low /= 2, high /= 2) {
		if (low % 2)
			add_claim(&cover->tree[low++], &claim);
		if (high % 2)
			add_claim(&cover->tree[--high], &claim);
	}
}

bool jit_cover_find(const struct jit_cover *cover, size_t question, struct jit_claim *last)
{
	*last = (struct jit_claim){};
	for (size_t node = cover->count + question; node; node /= 2)
		add_claim(last, &cover->tree[node]);
	return last->position && !last->disputed;
}
