/*
 * Known call chains, for a number of milliseconds of CPU time.
 *   mutex: producer() and consumer() fight over one mutex.
 *   sort:  main -> descend (four deep) -> qsort -> compare.
 *   read:  main -> drain -> read, which spends its time in the kernel.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline, noclone))
#define BATCH 1000

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static volatile long stock;
static long deadline_ms;

static long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline __attribute__((always_inline)) void *change_stock(long amount)
{
	while (now_ms() < deadline_ms) {
		for (int i = 0; i < BATCH; i++) {
			pthread_mutex_lock(&mutex);
			stock += amount;
			pthread_mutex_unlock(&mutex);
		}
	}
	return NULL;
}

static APART void *producer(void *unused)
{
	return change_stock(1);
}

static APART void *consumer(void *unused)
{
	return change_stock(-1);
}

static APART int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static APART void descend(int depth)
{
	/* An array of variable length makes this frame depend on the frame pointer. */
	int numbers[BATCH + depth];

	for (int i = 0; i < BATCH; i++)
		numbers[i] = i * 7919 % BATCH;
	if (depth > 1)
		descend(depth - 1);
	else
		qsort(numbers, BATCH, sizeof(*numbers), compare);
	stock += numbers[stock & 1];
}

static APART void drain(int fd)
{
	static char buffer[1 << 20];

	stock += read(fd, buffer, sizeof(buffer));
}

int main(int argc, char **argv)
{
	int zero = open("/dev/zero", O_RDONLY);
	pthread_t thread;

	if (argc != 3)
		return 2;
	deadline_ms = now_ms() + strtol(argv[2], NULL, 10);
	if (!strcmp(argv[1], "mutex")) {
		pthread_create(&thread, NULL, producer, NULL);
		consumer(NULL);
		pthread_join(thread, NULL);
	}
	while (now_ms() < deadline_ms) {
		if (!strcmp(argv[1], "sort"))
			descend(4);
		else
			drain(zero);
	}
	return 0;
}
