#include "symbols/code/jit_files.h"

#include <sys/mman.h>

#include "symbols/code/jitdump.h"
#include "symbols/code/jitmap.h"
#include "symbols/sandbox/sandbox.h"

#define DUMP_REQUEST "the jitdump file"

/* A later process with the same pid writes to the same path. The user vouches for a copy. */
static int open_dump(const struct image *image)
{
	const char *symfs = image->owner->search->symfs, *path = image->dump.path;
	struct stat file;

	if (!path)
		return -1;

	autoclose int fd = symfs ? origin_open_in(&image->origin, symfs, path) : -1;

	if (fd < 0 && symfs)
		fd = origin_open_in(&image->origin, symfs, basename(path));
	if (fd >= 0)
		return take_fd(fd);
	fd = origin_open(&image->origin, path);
	return fd >= 0 && !fstat(fd, &file) && file.st_ino == image->dump.inode ? take_fd(fd) : -1;
}

static void warn_of_no_file(const struct image *image)
{
	if (image->dump.path)
		search_warn(
			image->owner->search,
			"JIT code has no names: %s is missing, damaged or from another run. --symfs FOLDER says where a copy is.",
			image->dump.path);
	else
		search_warn(
			image->owner->search,
			"JIT code has no names without /tmp/perf-PID.map. Have the runtime write it: node --perf-basic-prof, java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, jcmd PID Compiler.perfmap, DOTNET_PerfMapEnabled=1.");
}

int jit_files_open(const struct image *image, const char *request)
{
	struct search *search = image->owner->search;
	bool is_dump = !strcmp(request, DUMP_REQUEST);
	autofree char *map = xasprintf("/tmp/perf-%d.map", image->origin.inner_pid);
	autoclose int fd = is_dump ? open_dump(image) : search_path(search, &image->origin, map);
	struct stat file;

	if (fd < 0 || fstat(fd, &file)) {
		if (!is_dump)
			warn_of_no_file(image);
		return -1;
	}
	/* Anyone can write to /tmp, so a file counts only if it is the process's user's, or root's.
	 */
	if (image->origin.has_user && file.st_uid && file.st_uid != image->origin.uid) {
		search_warn(search, "%s is not used: it belongs to another user than the process.",
			    is_dump ? image->dump.path : map);
		return -1;
	}
	return take_fd(fd);
}

static bool resolve_from_dump(struct jit_symbol *symbols, size_t count)
{
	autoclose int fd = sandbox_open(DUMP_REQUEST);
	off_t size = fd < 0 ? 0 : lseek(fd, 0, SEEK_END);
	void *bytes = size > 0 ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;

	if (bytes == MAP_FAILED)
		return false;

	bool is_dump = jitdump_resolve(reader_of(bytes, size), symbols, count);

	munmap(bytes, size);
	return is_dump;
}

void jit_files_resolve(const struct image *image, struct jit_symbol *symbols, size_t count)
{
	sandbox_note_parsing(image->original ?: image);
	if (image->dump.path && resolve_from_dump(symbols, count))
		return;

	int fd = sandbox_open("the JIT map");
	autofclose FILE *map = fd < 0 ? NULL : fdopen(fd, "r");

	if (map)
		jitmap_resolve(map, symbols, count);
}
