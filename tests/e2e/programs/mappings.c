/*
 * mappings COUNT WHICH: two processes add to their own words of one line, for a second. The line is
 * in the mapping with the index WHICH, of COUNT shared ones.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	long *line = NULL;

	for (long i = 0; argc == 3 && i < strtol(argv[1], NULL, 10); i++) {
		long *page =
			mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

		if (i == strtol(argv[2], NULL, 10))
			line = page;
	}
	if (!line || line == MAP_FAILED)
		return 2;

	long *own = line + !fork();

	for (double end = now() + 1; now() < end;)
		for (int i = 0; i < 10000; i++)
			__atomic_fetch_add(own, 1, __ATOMIC_RELAXED);
	wait(NULL);
	return 0;
}
