/* A hot loop, inlined twice over. Tests find lines by the words in capitals. */
#pragma once

#include <time.h>

static inline __attribute__((always_inline)) void count(void)
{
	int left = 100000;

	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(left)); /* HOT */
}

static inline __attribute__((always_inline)) void spin(void)
{
	clock_t end = clock() + CLOCKS_PER_SEC / 12;

	while (clock() < end)
		count(); /* MIDDLE */
}
