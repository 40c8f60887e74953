/* The seeds' zstd blocks are stored, not packed, so mutations reach the records inside them. */
#include <string.h>

#include "fuzz/views.h"
#include "perfdata/perfdata.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint64_t choices = begin_input(data, size);
	size_t magic_size = strlen(PERFDATA_MAGIC);

	if (size <= magic_size)
		return 0;

	/* The input names files, and none of this host's should be read for it. */
	struct machine *machine = machine_create(&(struct machine_options){ .symfs = "/dev/null" });
	autofclose FILE *file = fmemopen((void *)(data + magic_size), size - magic_size, "r");
	struct perfdata_options options = { .contents = ~0U,
					    .filter.exclude_kernel = choices >> 61 == 0 };
	cleanup(profile_deinit) struct profile profile;
	unsigned int held;

	profile_init(&profile);
	if (!perfdata_read(file, "input", &options, machine, &profile, &held))
		exercise_profile(&profile, choices);
	machine_destroy(machine);
	return 0;
}
