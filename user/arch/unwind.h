/* A file's unwind tables, reduced to rules that BPF can follow. */
#pragma once

#include <elfutils/libdw.h>

#include "stacks.h"

/*
 * Sets the kind, offset and frame slot of the rule at `address`, and where it ends. A rule that
 * needs more than the stack and frame pointers is UNWIND_UNKNOWN. False if no table covers it.
 */
bool unwind_rule_at(Dwarf_CFI *tables, uint64_t address, struct unwind_rule *rule, uint64_t *end);
