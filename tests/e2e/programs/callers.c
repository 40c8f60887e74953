/*
 * Known call chains, for a number of milliseconds of CPU time.
 *   mutex: producer() and consumer() fight over one mutex.
 *   sort:  main -> descend (four deep) -> qsort -> compare.
 *   read:  main -> drain -> read, which spends its time in the kernel.
 *   tour:  as sort, after running more generated code than there is room for unwind rules.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline, noclone))
#define BATCH 1000
#define TOUR_STOPS 1500
#define TOUR_STRIDE (16 << 10)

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

static void tour(void)
{
	/* mov ecx, 1 << 21; 1: dec ecx; jnz 1b; ret */
	static const char delay[] = "\xb9\x00\x00\x20\x00\xff\xc9\x75\xfc\xc3";
	char *code = mmap(NULL, TOUR_STOPS * TOUR_STRIDE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (int stop = 0; stop < TOUR_STOPS; stop++)
		((void (*)(void))memcpy(code + stop * TOUR_STRIDE, delay, sizeof(delay)))();
}

int main(int argc, char **argv)
{
	int zero = open("/dev/zero", O_RDONLY);
	pthread_t thread;

	if (argc != 3)
		return 2;
	if (!strcmp(argv[1], "tour"))
		tour();
	deadline_ms = now_ms() + strtol(argv[2], NULL, 10);
	if (!strcmp(argv[1], "mutex")) {
		pthread_create(&thread, NULL, producer, NULL);
		consumer(NULL);
		pthread_join(thread, NULL);
	}
	while (now_ms() < deadline_ms) {
		if (!strcmp(argv[1], "read"))
			drain(zero);
		else
			descend(4);
	}
	return 0;
}
