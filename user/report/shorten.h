#pragma once

#include <stddef.h>

/*
 * A copy of a printable name that fits in `columns`. What says least goes first: template
 * arguments and parameters, from the deepest; then outer namespaces; then the middle.
 */
char *shorten_name(const char *name, size_t columns) __attribute__((returns_nonnull));

/* "void pool<int>::run<job>(int) const" gives "pool::run". The caller frees it. */
char *bare_function_name(const char *name) __attribute__((returns_nonnull));
