/* A treap whose nodes are copied on write. A function given a tree takes over its reference. */
#include "symbols/machine/space.h"

#include <string.h>

#include "symbols/machine/image.h"

struct space {
	struct space *left, *right;
	struct region *region;
	uint32_t priority;
	uint32_t references;
};

struct space *space_copy(struct space *space)
{
	if (space)
		space->references++;
	return space;
}

void space_release(struct space *space)
{
	if (!space || --space->references)
		return;
	space_release(space->left);
	space_release(space->right);
	if (!--space->region->references) {
		image_release(space->region->image);
		free(space->region);
	}
	free(space);
}

static struct space *node_of(struct region *region, struct space *left, struct space *right)
{
	struct space *node = xcalloc(1, sizeof(*node));
	uint32_t priority = hash_bytes(&region->mapping.start, sizeof(region->mapping.start));

	region->references++;
	*node = (struct space){ left, right, region, priority, 1 };
	return node;
}

static struct space *leaf_of(const struct mapping *mapping, uint64_t since, struct image *image)
{
	size_t path_size = strlen(mapping->path) + 1;
	struct region *region = xcalloc(1, sizeof(*region) + path_size);

	region->mapping = *mapping;
	region->mapping.path = memcpy(region->path, mapping->path, path_size);
	region->since = since;
	region->image = image_hold(image);
	return node_of(region, NULL, NULL);
}

static struct space *writable(struct space *node)
{
	if (node->references == 1)
		return node;
	node->references--;
	return node_of(node->region, space_copy(node->left), space_copy(node->right));
}

/* Regions that start below `address` go to `low`, and the others to `high`. */
static void split(struct space *tree, uint64_t address, struct space **low, struct space **high)
{
	if (!tree) {
		*low = *high = NULL;
		return;
	}
	tree = writable(tree);
	if (tree->region->mapping.start < address) {
		*low = tree;
		split(tree->right, address, &tree->right, high);
	} else {
		*high = tree;
		split(tree->left, address, low, &tree->left);
	}
}

static struct space *join(struct space *low, struct space *high)
{
	if (!low || !high)
		return low ?: high;
	if (low->priority > high->priority) {
		low = writable(low);
		low->right = join(low->right, high);
		return low;
	}
	high = writable(high);
	high->left = join(low, high->left);
	return high;
}

static struct space *part_of(const struct region *region, uint64_t start, uint64_t end)
{
	struct mapping part = region->mapping;

	if (start >= end)
		return NULL;
	if (region->image || part.shared)
		part.offset += start - part.start;
	part.start = start;
	part.end = end;
	return leaf_of(&part, region->since, region->image);
}

static void replace(struct space **space, uint64_t start, uint64_t end, struct space *middle)
{
	const struct region *first = space_find(*space, start), *last = space_find(*space, end - 1);
	struct space *low, *covered, *high;

	if (first)
		middle = join(part_of(first, first->mapping.start, start), middle);
	if (last)
		middle = join(middle, part_of(last, end, last->mapping.end));
	split(*space, first ? first->mapping.start : start, &low, &high);
	split(high, end, &covered, &high);
	space_release(covered);
	*space = join(join(low, middle), high);
}

void space_map(struct space **space, const struct mapping *mapping, uint64_t since,
	       struct image *image)
{
	replace(space, mapping->start, mapping->end, leaf_of(mapping, since, image));
}

void space_unmap(struct space **space, uint64_t start, uint64_t end)
{
	replace(space, start, end, NULL);
}

const struct region *space_below(const struct space *space, uint64_t address)
{
	const struct region *found = NULL;

	while (space) {
		bool below = space->region->mapping.start <= address;

		found = below ? space->region : found;
		space = below ? space->right : space->left;
	}
	return found;
}

const struct region *space_above(const struct space *space, uint64_t address)
{
	const struct region *found = NULL;

	while (space) {
		bool above = space->region->mapping.end > address;

		found = above ? space->region : found;
		space = above ? space->left : space->right;
	}
	return found;
}
