/* A file's unwind tables, reduced to rules that BPF can follow. */
#pragma once

#include <elfutils/libdw.h>

#include "arch/arch.h"

/* Whether an expression for the frame's base is that of UNWIND_PLT, and with which offset. */
typedef bool plt_test(const Dwarf_Op *ops, size_t count, int32_t *offset);

/* As `unwind_rule` in struct arch. `is_plt` may be NULL. */
bool read_unwind_rule(const struct arch *arch, plt_test *is_plt, Dwarf_CFI *tables,
		      uint64_t address, struct unwind_rule *rule, uint64_t *end);
