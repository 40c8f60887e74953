#include "perfdata/format/source.h"

#include <errno.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/diag.h"

/* Above the largest record, and small enough to stay in the second-level cache. */
#define BUFFER_BYTES (192 << 10)

static void measure(struct file_source *source)
{
	off_t here = ftello(source->file);

	source->is_seekable = here >= 0 && !fseeko(source->file, 0, SEEK_END);
	if (source->is_seekable) {
		source->base = here - (int64_t)source->offset;
		source->size = ftello(source->file) - source->base;
	}
}

void source_init(struct file_source *source, FILE *file, const char *name)
{
	*source = (struct file_source){
		.file = file,
		.name = name,
		.end = UINT64_MAX,
		.buffer = xcalloc(BUFFER_BYTES, 1),
		.offset = MAGIC_SIZE,
	};
	source->ahead = reader_of(source->buffer, 0);
	measure(source);
}

void source_deinit(struct file_source *source)
{
	fclose_indirect(&source->spool);
	free(source->buffer);
}

int source_make_seekable(struct file_source *source)
{
	if (source->is_seekable)
		return 0;
	source->spool = tmpfile();

	bool copied = source->spool;
	uint64_t start = source->offset;

	do {
		size_t size = source->ahead.left;

		copied = copied && fwrite(source->ahead.at, 1, size, source->spool) == size;
		source_skip(source, size);
	} while (copied && source_fill(source));
	if (!copied || fseeko(source->spool, 0, SEEK_SET))
		return fail("cannot keep a temporary copy of %s: %s. Give -i the file itself.",
			    source->name, strerror(errno));
	source->file = source->spool;
	source->offset = start;
	measure(source);
	return 0;
}

void source_select(struct file_source *source, uint64_t start, uint64_t end)
{
	source->offset = start;
	source->end = end;
	source->ahead.left = 0;
}

static size_t read_at(struct file_source *source, uint64_t offset, void *bytes, size_t size)
{
	if (source->is_seekable &&
	    (offset >= source->size || fseeko(source->file, source->base + offset, SEEK_SET)))
		return 0;

	size_t count = fread(bytes, 1, size, source->file);

	if (ferror(source->file))
		source_damage(source, offset + count, strerror(errno));
	return count;
}

bool source_fill(struct file_source *source)
{
	size_t kept = source->ahead.left;
	uint64_t next = source->offset + kept;

	if (next >= source->end)
		return false;
	memmove(source->buffer, source->ahead.at, kept);

	size_t added = read_at(source, next, source->buffer + kept,
			       MIN(BUFFER_BYTES - kept, source->end - next));

	source->ahead = reader_of(source->buffer, kept + added);
	return added;
}

bool source_skip(struct file_source *source, uint64_t size)
{
	for (;;) {
		size_t step = MIN(size, source->ahead.left);

		read_bytes(&source->ahead, step);
		source->offset += step;
		size -= step;
		if (!size || !source_fill(source))
			return !size;
	}
}

void *source_copy(struct file_source *source, uint64_t offset, uint64_t size)
{
	if (offset > source->size || size > source->size - offset)
		return NULL;

	autofree void *bytes = xreallocarray(NULL, size, 1);

	return read_at(source, offset, bytes, size) == size ? take(bytes) : NULL;
}

void source_damage(struct file_source *source, uint64_t offset, const char *what)
{
	if (take_or(source->is_damaged, true))
		return;
	if (source->on_damage)
		source->on_damage(source->damage_context, offset, what);
	else
		warning("%s is cut short or damaged at offset %" PRIu64 " (%#" PRIx64
			"): %s. Only what could be read is used.",
			source->name, offset, offset, what);
}
