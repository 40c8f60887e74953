#include "unit/saved.h"

#include "profile/storage/file.h"
#include "unit/unit.h"

void load_saved(struct profile *profile, const char *path)
{
	autofclose FILE *file = fopen(path, "re");
	char magic[PROFILE_MAGIC_SIZE];

	assert_non_null(file);
	assert_int_equal(fread(magic, sizeof(magic), 1, file), 1);
	assert_memory_equal(magic, PROFILE_MAGIC, sizeof(magic));
	assert_int_equal(profile_read(profile, file, path), 0);
}
