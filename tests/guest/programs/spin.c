/* Keeps a CPU busy in a function that a test can tell from the other one: spin first|second. */
#include <string.h>

static volatile long counters[2];

__attribute__((noinline)) static void spin_first(void)
{
	for (;;)
		counters[0]++;
}

__attribute__((noinline)) static void spin_second(void)
{
	for (;;)
		counters[1]++;
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "second"))
		spin_second();
	spin_first();
}
