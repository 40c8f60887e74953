/*
 * Programs for test_names.c, which say what their data should be called. Each line that they print
 * is "IP ADDRESS SIZE NAME", where a name of "-" is none; then they wait to be examined.
 */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* A page that cannot be touched, so that the first access to it gives itself away. */
void *trap_page(void);

/* Runs `code` up to its first access to that page. */
void expect_access(void (*code)(void), const char *name);

void expect_global(const volatile void *address, unsigned long size, const char *name);
void wait_to_be_examined(void);

#ifdef __cplusplus
}
#endif

#define GLOBAL(lvalue, name) expect_global(&(lvalue), sizeof(lvalue), name)
#define OPAQUE __attribute__((noinline))
