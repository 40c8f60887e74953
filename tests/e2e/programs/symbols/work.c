/* One hot function. -DWORK=name tells builds apart. */
#include "spin.h"

#ifndef WORK
#define WORK work
#endif

void enter(void);

static __attribute__((noinline)) void WORK(void)
{
	spin(); /* OUTER */
}

void enter(void)
{
	WORK();
}
