/* Which instructions a timer interrupt speaks of. */
#pragma once

#include "arch/boundaries.h"
#include "recipe.h"

/* In bytes. The largest in glibc, pthread_mutex_trylock(), has about 1,500. */
#define LARGEST_LOCK_FUNCTION 2048

/*
 * Builds the recipe, all but its key, for interrupts at `ip`. It depends only on the window and on
 * which of its instructions are jump targets. With `fell_in`, it is the recipe for the flag states
 * that rule out a jump to `ip`.
 */
void recipe_build(struct recipe *recipe, const struct code_bytes *window,
		  const struct boundaries *boundaries, uint64_t ip, bool fell_in);

/* Whether the function is so small that it takes or frees a lock for its caller, if for anyone. */
bool may_be_lock_function(const struct boundaries *function);

/*
 * Has the recipe read the return address, if the unwind rule at its IP says where that is. For an
 * outlined atomic it reads its caller's, from a frame record that the caller may not have made.
 */
void recipe_add_caller(struct recipe *recipe, const struct arch *arch,
		       const struct unwind_rule *rule);

/* For an interpreter's code: gives as the caller the word at `slot` from the frame pointer. */
void recipe_add_method(struct recipe *recipe, const struct arch *arch, int32_t slot);
