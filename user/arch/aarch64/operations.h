/* The operations of arm64's struct arch, which says what each does, and what they share. */
#pragma once

#include "arch/aarch64.h"
#include "arch/instruction.h"

#define INSTRUCTION_SIZE 4

extern const struct arch arch_aarch64;
typeof(*arch_aarch64.decode) aarch64_decode;
typeof(*arch_aarch64.format) aarch64_format;
typeof(*arch_aarch64.outlined_atomic) aarch64_outlined_atomic;
