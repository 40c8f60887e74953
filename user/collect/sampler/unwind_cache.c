#include "collect/sampler/unwind_cache.h"

#include <bpf/bpf.h>
#include <sys/mman.h>

#include "symbols/elf/binary_private.h"

#define SLICES (UNWIND_CHUNK_SIZE / UNWIND_SLICE_SIZE)

/* The code that one miss filled in, and what was mapped there. */
struct cached_block {
	uint64_t address_space;
	uint64_t start, end;
	uint64_t inode, offset;
	uint32_t pid;
	uint32_t dense;	  /* a mask of the chunks that have slices */
	uint32_t entries; /* in the map */
};

struct unwind_cache {
	int map;
	struct machine *machine;
	VEC(struct cached_block) blocks; /* oldest first */
	size_t entries, capacity;
};

struct unwind_cache *unwind_cache_create(int map_fd, size_t capacity, struct machine *machine)
{
	struct unwind_cache *cache = xcalloc(1, sizeof(*cache));

	cache->map = map_fd;
	cache->capacity = capacity;
	cache->machine = machine;
	return cache;
}

void unwind_cache_destroy(struct unwind_cache *cache)
{
	if (cache)
		vec_free(&cache->blocks);
	free(cache);
}

/* False if they cannot be had yet. The code then misses again. */
static bool chunk_rules(struct rule_list *rules, struct machine *machine,
			const struct unwind_miss *miss, uint64_t chunk, bool generated)
{
	uint64_t offset, bias;
	struct binary *binary = machine_binary_at(machine, miss->pid, miss->time, chunk, &offset);
	enum query_status status = QUERY_FAILED;

	/* The code may begin or end inside the chunk, next to another segment. */
	if (binary && binary_bias(binary, chunk, UNWIND_CHUNK_SIZE, offset, &bias))
		status = binary_unwind_rules(binary, chunk - bias, rules);
	if (status == QUERY_FAILED) {
		rules->items[0] =
			(struct unwind_rule){ .kind = generated ? UNWIND_CHAIN : UNWIND_UNKNOWN,
					      .entry = ENTRY_UNKNOWN };
		rules->count = 1;
	}
	return status != QUERY_LATE;
}

static void install(struct unwind_cache *cache, struct cached_block *block, uint64_t address,
		    const struct unwind_rule *rules, size_t count)
{
	struct unwind_chunk chunk = { .key = { block->address_space, address } };

	for (size_t i = 0; i < UNWIND_RULES; i++)
		chunk.rule[i] =
			i < count ? rules[i] : (struct unwind_rule){ .start = UNWIND_CHUNK_SIZE };
	/* After a failure the code misses again, and is tried again. */
	if (!bpf_map_update_elem(cache->map, &chunk.key, &chunk, BPF_NOEXIST))
		block->entries++;
}

static void install_slices(struct unwind_cache *cache, struct cached_block *block, uint64_t chunk,
			   const struct rule_list *rules)
{
	size_t first = 0;

	for (unsigned int start = 0; start < UNWIND_CHUNK_SIZE; start += UNWIND_SLICE_SIZE) {
		while (first + 1 < rules->count && rules->items[first + 1].start <= start)
			first++;
		install(cache, block, (chunk + start) | UNWIND_SLICE_FLAG, &rules->items[first],
			MIN(rules->count - first, UNWIND_RULES));
	}
	install(cache, block, chunk, &(struct unwind_rule){ .kind = UNWIND_DENSE }, 1);
	block->dense |= 1U << (chunk - block->start) / UNWIND_CHUNK_SIZE;
}

static void remove_block(struct unwind_cache *cache, const struct cached_block *block)
{
	uint32_t dense = block->dense;

	for (uint64_t at = block->start; at < block->end; at += UNWIND_CHUNK_SIZE, dense >>= 1) {
		struct unwind_key key = { block->address_space, at };

		bpf_map_delete_elem(cache->map, &key);
		for (unsigned int i = 0; dense & 1 && i < SLICES; i++) {
			key.address = (at + i * UNWIND_SLICE_SIZE) | UNWIND_SLICE_FLAG;
			bpf_map_delete_elem(cache->map, &key);
		}
	}
	cache->entries -= block->entries;
}

static void make_room(struct unwind_cache *cache)
{
	const size_t largest_block = UNWIND_BLOCK_SIZE / UNWIND_CHUNK_SIZE * (1 + SLICES);
	size_t gone = 0;

	while (cache->entries + largest_block > cache->capacity)
		remove_block(cache, &cache->blocks.items[gone++]);
	cache->blocks.count -= gone;
	for (size_t i = 0; gone && i < cache->blocks.count; i++)
		cache->blocks.items[i] = cache->blocks.items[i + gone];
}

/* Several samples can miss before the first is served. */
static bool is_installed(const struct unwind_cache *cache, const struct unwind_key *missed)
{
	struct unwind_key key = { missed->address_space, missed->address & -UNWIND_CHUNK_SIZE };
	struct unwind_chunk chunk;

	return !bpf_map_lookup_elem(cache->map, &key, &chunk);
}

/* A JIT's code: anonymous, or in a file that exists only to be mapped twice. */
static bool is_generated(const struct mapping *mapping)
{
	return mapping->prot & PROT_EXEC &&
	       (mapping->shared || (!mapping->inode && *mapping->path != '['));
}

void unwind_cache_fill(struct unwind_cache *cache, const struct unwind_miss *miss)
{
	const struct mapping *mapping =
		machine_find(cache->machine, miss->pid, miss->time, miss->key.address);
	uint64_t start = miss->key.address & -(uint64_t)UNWIND_BLOCK_SIZE;

	if (!mapping || is_installed(cache, &miss->key))
		return;

	bool generated = is_generated(mapping);
	autofree struct rule_list *rules = xcalloc(1, sizeof(*rules));
	struct cached_block block = {
		.address_space = miss->key.address_space,
		.start = MAX(start, mapping->start),
		.end = MIN(start + UNWIND_BLOCK_SIZE, mapping->end),
		.inode = mapping->inode,
		.pid = miss->pid,
	};

	block.offset = mapping->offset + (block.start - mapping->start);
	make_room(cache);
	for (uint64_t chunk = block.start; chunk < block.end; chunk += UNWIND_CHUNK_SIZE) {
		if (!chunk_rules(rules, cache->machine, miss, chunk, generated))
			break;
		if (rules->count > UNWIND_RULES)
			install_slices(cache, &block, chunk, rules);
		else
			install(cache, &block, chunk, rules->items, rules->count);
	}
	cache->entries += block.entries;
	if (block.entries)
		vec_push(&cache->blocks, block);
}

static bool is_still_mapped(struct machine *machine, const struct cached_block *block, uint64_t now)
{
	const struct mapping *mapping = machine_find(machine, block->pid, now, block->start);

	return mapping && mapping->end >= block->end && mapping->inode == block->inode &&
	       (!mapping->inode ||
		mapping->offset + (block->start - mapping->start) == block->offset);
}

void unwind_cache_expire(struct unwind_cache *cache, uint64_t now)
{
	size_t kept = 0;

	vec_for_each(block, &cache->blocks) {
		if (is_still_mapped(cache->machine, block, now))
			cache->blocks.items[kept++] = *block;
		else
			remove_block(cache, block);
	}
	cache->blocks.count = kept;
}
