#include "unit/recipes.h"

#include <string.h>

#include "arch/arms.h"
#include "arch/nearby.h"

uint64_t sampled_ip;
bool lock_function;
struct recipe fell_in;

bool read_own(void *context, uint64_t address, void *bytes, size_t size)
{
	const struct code_bytes *code = context;

	if (address < code->start || address + size > code->start + code->size)
		return false;
	memcpy(bytes, code->bytes + (address - code->start), size);
	return true;
}

void add_from_region(struct recipe *recipe, const struct code_bytes *code,
		     const struct boundaries *boundaries, uint64_t ip)
{
	struct region region;

	region_init(&region, code, boundaries, ip);
	recipe_tell_arms_apart(recipe, &region);
	recipe_add_nearby(recipe, &region);
	region_deinit(&region);
}

struct recipe recipe_for(const uint8_t *start, const uint8_t *ip, const uint8_t *end)
{
	struct code_bytes code = { (uintptr_t)start, end - start, start, &arch_x86_64 };
	struct boundaries boundaries;
	struct recipe recipe;

	sampled_ip = (uintptr_t)ip;
	boundaries_init(&boundaries, &code, read_own, &code);
	recipe_build(&recipe, &code, &boundaries, sampled_ip, false);
	recipe_build(&fell_in, &code, &boundaries, sampled_ip, true);
	lock_function = may_be_lock_function(&boundaries);
	add_from_region(&recipe, &code, &boundaries, sampled_ip);
	boundaries_deinit(&boundaries);
	return recipe;
}

uint64_t value_of(const struct recipe *recipe, int wanted, uint64_t *values)
{
	values[REGISTER_PC] = sampled_ip;
	for (int i = 0; i < recipe->step_count; i++) {
		uint64_t value = step_sum(&recipe->step[i], (const __u64 *)values);

		if (recipe->step[i].load)
			memmove(&value, (void *)value, recipe->step[i].size);
		values[FIRST_STEP_VALUE + i] = step_extend(&recipe->step[i], value);
	}
	return values[wanted];
}

uint64_t address_of(const struct recipe *recipe, int access, uint64_t *values)
{
	assert_in_range(access + 1, 1, recipe->access_count);
	return value_of(recipe, recipe->access[access].address, values);
}
