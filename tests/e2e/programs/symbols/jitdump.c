/* Runs code from anonymous memory, and logs it in jit-PID.dump in the current folder. */
#include <elf.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define NAME "hot loop"
#define PATH "/app/loop.js"

struct record {
	uint32_t kind, size;
	uint64_t time;
};

struct __attribute__((packed)) line {
	uint64_t address;
	uint32_t line, column;
	char path[sizeof(PATH)];
};

/* nop; dec %edi; jnz back; ret */
static const unsigned char loop[] = { 0x90, 0xff, 0xcf, 0x75, 0xfc, 0xc3 };

static void log_code(FILE *dump, uint64_t code)
{
	uint32_t header[10] = { 0x4a695444, 1, sizeof(header), EM_X86_64, 0, getpid() };
	struct __attribute__((packed)) {
		struct record record;
		uint64_t address, count;
		struct line lines[2];
	} lines = {
		{ 2, sizeof(lines) }, code, 2, { { code, 1, 0, PATH }, { code + 1, 7, 0, PATH } }
	};
	struct __attribute__((packed)) {
		struct record record;
		uint32_t pid, tid;
		uint64_t mapped_at, address, size, number;
		char name[sizeof(NAME)];
	} load = { { 0, sizeof(load) + sizeof(loop) },
		   getpid(),
		   getpid(),
		   code,
		   code,
		   sizeof(loop),
		   1,
		   NAME };

	fwrite(header, sizeof(header), 1, dump);
	fwrite(&lines, sizeof(lines), 1, dump);
	fwrite(&load, sizeof(load), 1, dump);
	fwrite(loop, sizeof(loop), 1, dump);
	fflush(dump);
}

int main(void)
{
	void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());

	FILE *dump = fopen(path, "w+");

	/* This mapping is how a runtime announces the file. */
	if (!dump ||
	    mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		return 1;
	log_code(dump, (uint64_t)memcpy(code, loop, sizeof(loop)));
	while (clock() < CLOCKS_PER_SEC / 8)
		((void (*)(int))code)(1000000);
	return 0;
}
