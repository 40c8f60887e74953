/* The wrapping of a saved profile: magic, version and one zstd frame. */
#include "profile/storage/file.h"

#include <errno.h>
#include <string.h>
#include <zstd.h>

#include "base/diag.h"
#include "profile/storage/encoding.h"
#include "profile/storage/replacement.h"

/* Raised only for a change that older readers would misread; new sections and columns are not. */
#define FORMAT_VERSION 1
#define COMPRESSION_LEVEL 9
#define FIRST_READ_BYTES 4096

static size_t compress_with_checksum(void *frame, size_t room, const byte_vec *sections)
{
	ZSTD_CCtx *context = ZSTD_createCCtx();

	if (!context)
		return -1;
	ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);

	size_t size = ZSTD_compress2(context, frame, room, sections->items, sections->count);

	ZSTD_freeCCtx(context);
	return size;
}

int profile_write(const struct profile *profile, FILE *file, const char *name)
{
	const uint32_t version = FORMAT_VERSION;
	autofree byte_vec sections = {};

	if (!profile_encode(profile, &sections))
		return fail(
			"cannot write %s: the profile is past the limit of %lu rows or %lu MiB. Narrow the target or the time.",
			name, MAX_ENCODED_ROWS, MAX_ENCODED_BYTES >> 20);

	size_t room = ZSTD_compressBound(sections.count);
	autofree void *frame = xcalloc(room, 1);
	size_t size = compress_with_checksum(frame, room, &sections);

	if (ZSTD_isError(size))
		return fail("cannot compress %s: %s.", name, ZSTD_getErrorName(size));
	if ((!fwrite(PROFILE_MAGIC, PROFILE_MAGIC_SIZE, 1, file) ||
	     !fwrite(&version, sizeof(version), 1, file) || !fwrite(frame, size, 1, file) ||
	     fflush(file)) &&
	    errno != EPIPE)
		return fail("cannot write %s: %s. Make room, or choose another place.", name,
			    strerror(errno));
	return 0;
}

static int damaged(const char *name, const char *how)
{
	return fail("%s is cut short or damaged: %s. Copy or record it again.", name, how);
}

/* Reads on until `bytes` holds `most` of them, or the file ends. */
static int read_up_to(FILE *file, const char *name, byte_vec *bytes, size_t most)
{
	while (bytes->count < most && !feof(file)) {
		bytes->capacity = MIN(most, 2 * bytes->count + FIRST_READ_BYTES);
		bytes->items = xreallocarray(bytes->items, bytes->capacity, 1);
		bytes->count +=
			fread(bytes->items + bytes->count, 1, bytes->capacity - bytes->count, file);
		if (ferror(file))
			return fail("cannot read %s: %s.", name, strerror(errno));
	}
	return 0;
}

/* The frame's header gives its size, so a file past the limit is refused before it is read. */
static int read_sections(FILE *file, const char *name, byte_vec *sections)
{
	autofree byte_vec frame = {};

	if (read_up_to(file, name, &frame, FIRST_READ_BYTES))
		return -1;

	unsigned long long size = ZSTD_getFrameContentSize(frame.items, frame.count);

	if (size == ZSTD_CONTENTSIZE_ERROR || size == ZSTD_CONTENTSIZE_UNKNOWN)
		return damaged(name, "its compressed part has no proper header");
	if (size > MAX_ENCODED_BYTES)
		return fail("%s would unpack to %llu MiB, past the limit of %lu MiB for a profile.",
			    name, size >> 20, MAX_ENCODED_BYTES >> 20);
	if (read_up_to(file, name, &frame, ZSTD_compressBound(size) + 1))
		return -1;
	sections->items = xcalloc(size, 1);
	sections->count = ZSTD_decompress(sections->items, size, frame.items, frame.count);
	if (ZSTD_isError(sections->count))
		return damaged(name,
			       ZSTD_findFrameCompressedSize(frame.items, frame.count) < frame.count
				       ? "more bytes follow the profile"
				       : "it does not unpack to what was saved");
	return 0;
}

int profile_read(struct profile *profile, FILE *file, const char *name)
{
	autofree byte_vec sections = {};
	uint32_t version;

	if (!fread(&version, sizeof(version), 1, file) || !version)
		return damaged(name, "it has no version");
	if (version > FORMAT_VERSION)
		return fail(
			"%s has format version %u, and this bpfc2c reads up to %u. Use a newer bpfc2c.",
			name, version, FORMAT_VERSION);
	if (read_sections(file, name, &sections))
		return -1;

	autofree char *flaw = profile_decode(profile, sections.items, sections.count);

	if (!flaw)
		return 0;
	profile_deinit(profile);
	profile_init(profile);
	return fail("%s is not a valid profile: %s. Record it again.", name, flaw);
}

int profile_save(const struct profile *profile, const char *path)
{
	cleanup(replacement_deinit) struct replacement replacement;

	if (replacement_init(&replacement, path) || profile_write(profile, replacement.file, path))
		return -1;
	return replacement_commit(&replacement);
}
