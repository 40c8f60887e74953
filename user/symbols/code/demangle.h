#pragma once

#include <stdbool.h>

/* Whether it is a C++ name, or a Rust name of either mangling. */
bool is_mangled(const char *name);

/* The name as the source spells it, with no symbol version or Rust hash. The caller frees it. */
char *demangle(const char *name) __attribute__((returns_nonnull));
