#include "symbols/code/name_cache.h"

#include "symbols/code/codes.h"

/* About 2 MB. When either is reached, everything is forgotten. */
#define MAX_CODES 8192
#define MAX_STRINGS 4096

static string_id copy_string(struct profile *to, const struct profile *from, string_id id)
{
	return profile_string(to, profile_text(from, id));
}

static uint32_t copy_frame(struct profile *to, const struct profile *from, uint32_t id)
{
	struct frame frame = from->frames.rows[id];

	if (!id)
		return 0;
	frame.function = copy_string(to, from, frame.function);
	frame.file = copy_string(to, from, frame.file);
	frame.outer = copy_frame(to, from, frame.outer);
	return table_intern(&to->frames.table, &frame);
}

static void copy_names(struct profile *to, struct code *copy, const struct profile *from,
		       const struct code *code)
{
	copy->address = code->address;
	copy->frame = copy_frame(to, from, code->frame);
	copy->symbol = copy_string(to, from, code->symbol);
	copy->symbol_offset = code->symbol_offset;
}

/* The code's key in the cache. */
static struct code key_of(struct profile *cache, const struct profile *profile,
			  const struct code *code)
{
	return (struct code){ .offset = code->offset,
			      .dso = table_id(&cache->dsos,
					      .identity = dso_key(profile, code->dso)) };
}

void name_cache_apply(struct machine *machine, struct profile *profile)
{
	struct profile *cache = &machine->name_cache;

	for (uint32_t id = 1; cache->codes.count && id <= profile->codes.count; id++) {
		struct code *code = &profile->codes.rows[id], key = key_of(cache, profile, code);
		uint32_t known = table_find(&cache->codes.table, &key);

		if (known && !code_is_named(code))
			copy_names(profile, code, cache, &cache->codes.rows[known]);
	}
}

static bool is_full(const struct profile *cache)
{
	return cache->codes.count >= MAX_CODES || cache->dsos.count >= MAX_CODES ||
	       profile_string_count(cache) >= MAX_STRINGS;
}

void name_cache_add(struct machine *machine, const struct profile *profile)
{
	struct profile *cache = &machine->name_cache;

	if (is_full(cache)) {
		profile_deinit(cache);
		profile_init(cache);
	}
	for (uint32_t id = 1; id <= profile->codes.count && !is_full(cache); id++) {
		const struct code *code = &profile->codes.rows[id];

		/* Without a file, names cost little, and may change. */
		if (!code->address)
			continue;

		struct code copy = key_of(cache, profile, code);

		if (!table_find(&cache->codes.table, &copy)) {
			copy_names(cache, &copy, profile, code);
			table_intern(&cache->codes.table, &copy);
		}
	}
}
