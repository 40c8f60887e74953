/* With -DLIBRARY, counters that two threads share falsely. Without, the program that calls it. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

void tally(int second);

#ifdef LIBRARY
static _Alignas(64) struct {
	atomic_long first, second;
} sent, received;

void tally(int second)
{
	if (second) {
		sent.second++;
		received.second++;
	} else {
		sent.first += 2;
		received.first += 2;
	}
}
#else
static void *repeat(void *second)
{
	for (;;)
		tally(second != NULL);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	pthread_create(&thread, NULL, repeat, NULL);
	pthread_create(&thread, NULL, repeat, &thread);
	return argc < 2 || usleep(atoi(argv[1]) * 1000);
}
#endif
