/*
 * An input with the magic is a whole file. Any other is taken for the sections inside one, since
 * hardly a mutation would get past the checksum.
 */
#include <string.h>

#include "fuzz/views.h"
#include "profile/storage/encoding.h"
#include "profile/storage/file.h"

static bool load(struct profile *profile, const uint8_t *data, size_t size)
{
	if (size > PROFILE_MAGIC_SIZE && !memcmp(data, PROFILE_MAGIC, PROFILE_MAGIC_SIZE)) {
		autofclose FILE *file = fmemopen((void *)(data + PROFILE_MAGIC_SIZE),
						 size - PROFILE_MAGIC_SIZE, "r");

		return !profile_read(profile, file, "input");
	}

	autofree char *flaw = profile_decode(profile, data, size);

	return !flaw;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint64_t choices = begin_input(data, size);
	cleanup(profile_deinit) struct profile profile;

	profile_init(&profile);
	if (load(&profile, data, size))
		exercise_profile(&profile, choices);
	return 0;
}
