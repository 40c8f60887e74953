/*
 * Runs code from anonymous memory, and only then lists it as a runtime would. With an
 * argument, other code was listed at its address before.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	/* dec %edi; jnz back; ret */
	static const unsigned char loop[] = { 0xff, 0xcf, 0x75, 0xfc, 0xc3 };
	void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];
	FILE *map;

	memcpy(code, loop, sizeof(loop));
	while (clock() < CLOCKS_PER_SEC / 8)
		((void (*)(int))code)(100000);
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "w");
	if (!map)
		return 1;
	if (argc > 1)
		fprintf(map, "%lx 1000 %s\n", (unsigned long)code, argv[1]);
	fprintf(map, "%p 0x5 JS:*hot loop.js:1\r\n", code);
	return fclose(map);
}
