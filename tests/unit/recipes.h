/* Builds recipes from code in the test's own memory, and works out their addresses. */
#pragma once

#include "unit/unit.h"

#include "arch/blame.h"
#include "arch/x86_64/operations.h"

/* Assembles a function as data. The interrupt is at the label 9. */
#define ASSEMBLE(text)                                                            \
	({                                                                        \
		const uint8_t *start_, *ip_, *end_;                               \
		__asm__(".pushsection .rodata\n.intel_syntax noprefix\n7:\n" text \
			"\n8:\n.att_syntax\n.popsection\n"                        \
			"lea 7b(%%rip), %0; lea 9b(%%rip), %1; lea 8b(%%rip), %2" \
			: "=r"(start_), "=r"(ip_), "=r"(end_));                   \
		recipe_for(start_, ip_, end_);                                    \
	})

#define ADDRESS(recipe, access, ...) \
	address_of(&(recipe), access, (uint64_t[VALUE_COUNT]){ __VA_ARGS__ })

struct recipe recipe_for(const uint8_t *start, const uint8_t *ip, const uint8_t *end);

/* Of the last recipe_for(): its IP, its twin for falling in, and whether it may be a lock's. */
extern uint64_t sampled_ip;
extern struct recipe fell_in;
extern bool lock_function;

/* A table_reader whose context is a struct code_bytes. */
bool read_own(void *context, uint64_t address, void *bytes, size_t size);

/* Tells the arms of an `if` apart, and adds the nearby stores. */
void add_from_region(struct recipe *recipe, const struct code_bytes *code,
		     const struct boundaries *boundaries, uint64_t ip);

/* These two run the steps as BPF does. */
uint64_t value_of(const struct recipe *recipe, int wanted, uint64_t *values);
uint64_t address_of(const struct recipe *recipe, int access, uint64_t *values);
