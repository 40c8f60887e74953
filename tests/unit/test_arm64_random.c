/* Properties of arm64's recipes, on random code and random words. */
#include "unit/recipes.h"

#include <string.h>

#include "arch/dataflow.h"

#define STACK 31
#define REGISTERS 4
#define START 0x1000

/* Code is run as it is written, by the rules of Arm's manual. */
struct machine_state {
	uint32_t code[16];
	int count;
	uint64_t x[VALUE_COUNT];
	uint64_t slots[4];
};

static uint64_t extend(uint64_t value, uint32_t option)
{
	int spare = 64 - (8 << option % 4);

	return option & 4 ? (uint64_t)((int64_t)(value << spare) >> spare)
			  : value << spare >> spare;
}

static void random_arithmetic(struct machine_state *s, uint64_t *seed)
{
	uint32_t d = random_below(seed, REGISTERS), n = random_below(seed, REGISTERS);
	uint32_t m = random_below(seed, REGISTERS), a = (d + 1) % REGISTERS;
	uint32_t small = random_below(seed, 4), option = random_below(seed, 8);
	uint32_t wide = random_below(seed, 4) ? 1U << 31 : 0, constant = random_below(seed, 4096);
	uint32_t three = m << 16 | n << 5, word;
	uint64_t *x = s->x, result;

	switch (random_below(seed, 13)) {
	case 0: /* mov */
		word = 0x2a0003e0 | m << 16, result = x[m];
		break;
	case 1: /* add, shifted */
		word = 0x0b000000 | three | small << 10, result = x[n] + (x[m] << small);
		break;
	case 2: /* sub, extended */
		word = 0x4b200000 | three | option << 13 | small << 10;
		result = x[n] - (extend(x[m], option) << small);
		break;
	case 3: /* add a constant */
		word = 0x11000000 | constant << 10 | n << 5, result = x[n] + constant;
		break;
	case 4: /* movz */
		word = 0x52800000 | constant << 5, result = constant;
		break;
	case 5: /* movk */
		word = 0x72a00000 | constant << 5,
		result = (x[d] & ~0xffff0000ULL) | constant << 16;
		break;
	case 6: /* sbfiz of 32 bits */
		word = 0x93407c00 | -small % 64 << 16 | n << 5, result = extend(x[n], 6) << small;
		break;
	case 7: /* madd */
		word = 0x1b000000 | three | a << 10, result = x[a] + x[n] * x[m];
		break;
	case 8: /* smaddl */
		word = 0x9b200000 | three | a << 10,
		result = x[a] + extend(x[n], 6) * extend(x[m], 6);
		break;
	case 9: /* ldrsw from a slot */
		word = 0xb98003e0 | 2 * small << 10, result = extend(s->slots[small], 6);
		break;
	case 10: /* ldp from two */
		word = 0xa94003e0 | small / 2 << 15 | a << 10, result = s->slots[small / 2];
		x[a] = s->slots[small / 2 + 1];
		break;
	case 11: /* and with 3 */
		word = 0x92400400 | n << 5, result = x[n] & 3;
		break;
	default: /* eor, which cannot be traced */
		word = 0x4a000000 | three, result = x[n] ^ x[m];
	}
	s->code[s->count++] = word |= wide | d;
	x[d] = word >> 31 ? result : (uint32_t)result;
}

/* Of a byte, which leaves junk in its destination. Gives its address. */
static uint64_t random_load(struct machine_state *s, uint64_t *seed)
{
	uint32_t t = random_below(seed, REGISTERS), n = random_below(seed, REGISTERS);
	uint32_t m = random_below(seed, REGISTERS), option = 2 | (random_next(seed) & 5);
	uint32_t indexing = random_below(seed, 4), word = 0x38400000 | indexing << 10 | n << 5 | t;
	int offset = (int)random_below(seed, 512) - 256;
	uint64_t address = s->x[n] + (indexing == 1 ? 0 : offset);

	if (indexing == 2)
		address = s->x[n] + extend(s->x[m], option);
	s->code[s->count++] =
		word | (indexing == 2 ? 1 << 21 | m << 16 | option << 13 : (offset & 511U) << 12);
	s->x[n] += indexing & 1 ? offset : 0;
	s->x[t] = (uint8_t)random_next(seed);
	return address;
}

static struct recipe recipe_in(const struct code_bytes *code, uint64_t ip)
{
	cleanup(boundaries_deinit) struct boundaries boundaries;
	struct recipe recipe;

	sampled_ip = ip;
	boundaries_init(&boundaries, code, read_own, (void *)code);
	recipe_build(&recipe, code, &boundaries, ip, false);
	add_from_region(&recipe, code, &boundaries, ip);
	return recipe;
}

static void recipes_give_the_true_address(void **state)
{
	int traced = 0;

	for (uint64_t round = 0, seed = 5; round < 2000; round++) {
		struct machine_state s = { .x[STACK] = (uintptr_t)s.slots };

		for (int i = 0; i < REGISTERS; i++)
			s.slots[i] = ~(s.x[i] = random_next(&seed));
		for (uint64_t i = random_below(&seed, 7); i; i--)
			random_arithmetic(&s, &seed);

		uint64_t load = START + 4 * s.count, address = random_load(&s, &seed);

		for (uint64_t i = random_below(&seed, 3); i; i--)
			random_arithmetic(&s, &seed);
		s.code[s.count] = 0xd65f03c0;

		struct code_bytes code = { START, 4UL * (s.count + 1), (uint8_t *)s.code,
					   arch_from_name("aarch64") };
		struct recipe recipe = recipe_in(&code, START + 4 * s.count);

		if (!recipe.access_count || sampled_ip + recipe.access[0].ip != load)
			continue;
		assert_in_range(address - address_of(&recipe, 0, s.x), 0,
				recipe.access[0].size - 1);
		traced += recipe.step_count > 1;
	}
	assert_in_range(traced, 100, 2000);
}

static void any_words_give_a_sound_recipe(void **state)
{
	for (uint64_t round = 0, seed = 3; round < 400; round++) {
		uint32_t words[WINDOW_SIZE / 4];
		struct code_bytes code = { START, sizeof(words), (uint8_t *)words,
					   arch_from_name("aarch64") };
		cleanup(flowgraph_deinit) struct flowgraph graph;
		struct disassembly text;

		/* Most random words are no instruction, so half are made loads, stores or sums. */
		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			words[i] = random_next(&seed) | i % 2 << 27;

		uint64_t ip = START + 4 * random_below(&seed, ARRAY_SIZE(words));
		struct recipe recipe = recipe_in(&code, ip);

		for (int i = 0; i < recipe.access_count; i++) {
			assert_in_range(recipe.access[i].address, 0,
					REGISTER_NONE + recipe.step_count);
			assert_in_range(recipe.access[i].size, 1, LINE_SIZE);
			assert_in_range(recipe.access[i].kind, ACCESS_LOAD, ACCESS_RMW);
		}
		disassemble(&text, &code, ip);
		assert_int_equal(text.length, 4);
		instruction_footprint(&code);
		flowgraph_init(&graph, &code);
		dataflow_destroy(dataflow_create(&graph, 0));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(recipes_give_the_true_address),
		cmocka_unit_test(any_words_give_a_sound_recipe),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
