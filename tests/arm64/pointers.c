/*
 * Two processes count side by side in a shared file, through pointers with different tags. One maps
 * the file from its start and the other from its second page, so they meet only if the page's size
 * is right. It is built to sign its return addresses.
 */
#include <sched.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define TURNS 5
#define PAUSE_US 100000
#define APART __attribute__((noinline))
/* Keeps a call from becoming a jump. */
#define STAY __asm__ volatile("")

static APART void leaf(volatile long *counter)
{
	for (int i = 0; i < 1000; i++)
		++*counter;
}

/* Its frame is too large for the return address to be saved near the caller's stack pointer. */
static APART void middle(volatile long *counter)
{
	volatile char room[3000];

	room[0] = 0;
	leaf(counter + room[0]);
	STAY;
}

static APART void outer(volatile long *counter, int rounds)
{
	for (int i = 0; i < rounds; i++)
		middle(counter);
}

int main(void)
{
	long page = getpagesize();
	int file = memfd_create("counters", 0);

	if (ftruncate(file, 2 * page))
		return 1;

	uintptr_t id = !fork();
	char *start =
		mmap(NULL, (2 - id) * page, PROT_READ | PROT_WRITE, MAP_SHARED, file, id * page);
	uintptr_t counter = (uintptr_t)start + (1 - id) * page + id * sizeof(long);
	cpu_set_t cpu = {};

	CPU_SET(id, &cpu);
	sched_setaffinity(0, sizeof(cpu), &cpu);
	/* The second tag has the bit that marks the kernel's addresses on x86-64. */
	counter |= (id ? 0xb4UL : 0x2aUL) << 56;
	/* The pauses let bpfc2c read the unwind tables. */
	for (int turn = 1; turn <= TURNS; turn++) {
		usleep(PAUSE_US);
		outer((long *)counter, turn < TURNS ? 200 : 4000);
	}
	wait(NULL);
	return 0;
}
