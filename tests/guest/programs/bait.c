/*
 * Spins with registers that invite a profiler to read memory which the program itself never
 * touches.
 *
 *   bait probe|trace|stack|code   the memory is ordinary and /dev/fakedev by turns, at one address;
 *                                 prints how many of the device's mappings were read
 *   bait pointer ADDRESS          the word to be traced is at ADDRESS, or for 0 in our own memory
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "../module/fakedev.h"
#include "stopwatch.h"

#define PAGE 4096
#define TURNS 6
#define TURN_MS 40
/* A sample that waits for its recipe loads nothing, and under emulation the wait is long. */
#define POINTER_MS 1500

/*
 * Each loop starts right after an access that never runs. It turns by an indirect jump, so nothing
 * tells a decoder that the access was skipped.
 */
#define LOOP(name, before, skipped, after)                                           \
	void name(void *address, long count);                                        \
	extern char name##_end[];                                                    \
	__asm__(".p2align 8; .type " #name ", @function; " #name ": " before ";"     \
		"lea 1f(%rip), %rcx; lea 2f(%rip), %rdx; jmp *%rcx; " skipped ";"    \
		"1: dec %rsi; cmovz %rdx, %rcx; jmp *%rcx; 2: " after "; ret;" #name \
		"_end: .size " #name ", . - " #name)

LOOP(lure_probe, "", "lock incq (%rdi)", "");
LOOP(lure_trace, "xchg %rdi, %rbp", "mov (%rbp), %rax; mov (%rax), %rax", "mov %rdi, %rbp");
LOOP(lure_stack, "xchg %rdi, %rsp", "nop", "mov %rdi, %rsp");

static void spin(void (*loop)(void *, long), void *address, long ms)
{
	for (struct stopwatch watch = {}; stopwatch_ms(&watch) < ms;)
		loop(address, 20000);
}

static char *map(void *at, int fd)
{
	int flags = (at ? MAP_FIXED : 0) | (fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED);
	char *pages = mmap(at, at ? PAGE : 2 * PAGE, PROT_READ | PROT_WRITE | (at ? 0 : PROT_EXEC),
			   flags | MAP_POPULATE, fd, 0);

	if (pages == MAP_FAILED)
		exit(1);
	return pages;
}

static int follow_pointer(uintptr_t address)
{
	static uintptr_t own = FAKEDEV_SECRET;

	map((void *)(FAKEDEV_SECRET & -PAGE), -1);
	spin(lure_trace, address ? (void *)address : &own, POINTER_MS);
	return 0;
}

int main(int argc, char **argv)
{
	if (argc == 3)
		return follow_pointer(strtoull(argv[2], NULL, 0));

	int device = open("/dev/fakedev", O_RDWR), read = 0;
	char *page = map(NULL, -1) + PAGE;

	if (argc != 2 || device < 0)
		return 2;

	void (*loop)(void *, long) = !strcmp(argv[1], "trace")	 ? lure_trace
				     : !strcmp(argv[1], "stack") ? lure_stack
								 : lure_probe;
	size_t size = lure_probe_end - (char *)lure_probe;
	void *address = page + PAGE / 2;

	if (!strcmp(argv[1], "code")) {
		loop = memcpy(page - size, lure_probe, size);
		address = NULL;
	}
	for (int turn = 0; turn < TURNS; turn++) {
		map(page, -1);
		spin(loop, address, TURN_MS);
		map(page, device);
		spin(loop, address, TURN_MS);
		read += ioctl(device, 0, page) != 0;
	}
	fprintf(stderr, "read %d\n", read);
	return 0;
}
