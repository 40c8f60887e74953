/*
 * Memory and scope-bound resources. Every input has a size limit, so an allocation fails only when
 * the host is out of memory: these functions then say so and exit, and never return NULL.
 */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* For a qsort() comparator: subtraction would wrap. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xstrndup(const char *text, size_t length) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

static inline void free_indirect(void *pointer)
{
	free(*(void **)pointer);
}

static inline void close_indirect(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static inline void fclose_indirect(FILE **file)
{
	if (*file)
		fclose(*file);
}

#define cleanup(function) __attribute__((__cleanup__(function), unused))
#define autofree cleanup(free_indirect)
#define autoclose cleanup(close_indirect)
#define autofclose cleanup(fclose_indirect)

/* Moves a value out of a variable that has a cleanup attribute. */
#define take_or(variable, empty)                 \
	({                                       \
		__auto_type taken_ = (variable); \
		(variable) = (empty);            \
		taken_;                          \
	})
#define take(pointer) take_or(pointer, NULL)
#define take_fd(fd) take_or(fd, -1)
