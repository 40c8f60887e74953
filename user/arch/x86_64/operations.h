/* The operations of x86-64's struct arch, which says what each does. */
#pragma once

#include "arch/instruction.h"
#include "arch/x86_64.h"

extern const struct arch arch_x86_64;
typeof(*arch_x86_64.decode) x86_64_decode;
typeof(*arch_x86_64.format) x86_64_format;
typeof(*arch_x86_64.unwind_rule) x86_64_unwind_rule;
