/*
 * chains FILE < OFFSETS: names the code at each hex file offset, as a report would. For each it
 * prints the address, a line "FUNCTION<tab>FILE<tab>LINE" for each frame, and an empty line.
 */
#include <inttypes.h>
#include <sys/mman.h>

#include "symbols/symbolize.h"

#define PID 1
#define BASE (1ULL << 40)
#define WORKER_MEMORY (2ULL << 30)

static void print_chain(const struct profile *profile, const struct code *code)
{
	printf("%#" PRIx64 "\n", code->address);
	for (uint32_t id = code->frame; id; id = profile->frames.rows[id].outer) {
		const struct frame *frame = &profile->frames.rows[id];

		printf("%s\t%s\t%" PRIu32 "\n", profile_text(profile, frame->function),
		       profile_text(profile, frame->file), frame->line);
	}
	putchar('\n');
}

int main(int argc, char **argv)
{
	if (argc != 2) {
		fputs("usage: chains FILE < OFFSETS\n", stderr);
		return 2;
	}

	struct machine *machine = machine_create(&(struct machine_options){});
	struct mapping file = {
		.start = BASE, .end = 2 * BASE, .prot = PROT_EXEC, .path = argv[1]
	};
	struct profile profile;

	profile_init(&profile);
	machine_mmap(machine, PID, 0, &file);
	for (uint64_t offset; scanf("%" SCNx64, &offset) == 1;)
		machine_code(machine, &profile, PID, 0, BASE + offset);

	unsigned int fallbacks = symbolize(
		machine, &profile, &(struct symbolize_options){ .worker_memory = WORKER_MEMORY });

	table_for_each(id, &profile.codes)
		print_chain(&profile, &profile.codes.rows[id]);
	profile_deinit(&profile);
	machine_destroy(machine);
	return fallbacks > 0;
}
