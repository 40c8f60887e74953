#include "symbols/search.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <zlib.h>

#include "base/alloc.h"
#include "base/diag.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define MAX_WARNINGS_KEPT 4096
#define MAX_CHECKSUMMED_BYTES (4ULL << 30)

void search_init(struct search *search, const char *symfs, bool debuginfod)
{
	*search =
		(struct search){ .symfs = symfs ? xstrdup(symfs) : NULL, .debuginfod = debuginfod };
	table_init(&search->said.table, sizeof(uint64_t), sizeof(uint64_t));
}

void search_deinit(struct search *search)
{
	free(search->symfs);
	table_deinit(&search->said.table);
}

void search_warn(struct search *search, const char *format, ...)
{
	char message[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);

	uint64_t hash = hash_bytes(message, strlen(message));

	if (table_find(&search->said.table, &hash))
		return;
	if (search->said.count == MAX_WARNINGS_KEPT)
		table_clear(&search->said.table);
	table_intern(&search->said.table, &hash);
	warning("%s", message);
}

int search_path(const struct search *search, const struct origin *origin, const char *path)
{
	if (search->symfs) {
		autofree char *moved = xasprintf("%s/%s", search->symfs, path);
		struct origin here = *origin;

		here.root = NULL;

		int fd = origin_open(&here, moved);

		if (fd >= 0)
			return fd;
	}
	return origin_open(origin, path);
}

int search_perf_cache(const struct build_id *id, const char *member)
{
	const char *cache = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");

	if (!id->hex[0] || (!cache && !home))
		return -ENOENT;

	autofree char *entry = xasprintf("%s%s/.build-id/%.2s/%s", cache ?: home,
					 cache ? "" : "/.debug", id->hex, id->hex + 2);
	autofree char *path = xasprintf("%s/%s", entry, member);
	int fd = open_regular(AT_FDCWD, path);

	/* Before perf 4.8 the entry was the file itself. */
	return fd == -ENOTDIR ? open_regular(AT_FDCWD, entry) : fd;
}

/* The client is loaded only when asked for: it brings libcurl and some thirty other libraries. */
static int fetch(struct search *search, const struct build_id *id, enum wanted_file wanted)
{
	void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_NODELETE);

	if (!library || !getenv("DEBUGINFOD_URLS")) {
		search_warn(search, "debuginfod is not used: %s.",
			    library ? "set DEBUGINFOD_URLS to a server" : "install libdebuginfod1");
		return -ENOENT;
	}

	void *(*begin)(void) = dlsym(library, "debuginfod_begin");
	void (*end)(void *) = dlsym(library, "debuginfod_end");
	int (*find)(void *, const char *, int, char **) =
		dlsym(library, wanted == WANT_DEBUG ? "debuginfod_find_debuginfo"
						    : "debuginfod_find_executable");
	void *client = begin();
	int fd = client ? find(client, id->hex, 0, NULL) : -ENOMEM;

	end(client);
	dlclose(library);
	if (fd < 0 && fd != -ENOENT)
		search_warn(search, "debuginfod failed: %s. Check DEBUGINFOD_URLS.", strerror(-fd));
	return fd;
}

/* Gives the descriptor back if its file has the build-id, and closes it if not. */
static int if_build_id(int fd, const struct build_id *id)
{
	struct build_id found = build_id_of_file(fd);

	if (build_id_equal(&found, id))
		return fd;
	close_indirect(&fd);
	return -1;
}

static int find_local_build_id(const struct search *search, const struct origin *origin,
			       const struct build_id *id, enum wanted_file wanted)
{
	if (!id->hex[0])
		return -1;

	autofree char *path = xasprintf(DEBUG_ROOT "/.build-id/%.2s/%s%s", id->hex, id->hex + 2,
					wanted == WANT_DEBUG ? ".debug" : "");
	int fd = if_build_id(origin_open(origin, path), id);

	if (fd < 0)
		fd = if_build_id(search_path(search, &(struct origin){}, path), id);
	if (fd < 0)
		fd = if_build_id(search_perf_cache(id, wanted == WANT_DEBUG ? "debug" : "elf"), id);
	return fd;
}

int search_build_id(struct search *search, const struct origin *origin, const struct build_id *id,
		    enum wanted_file wanted)
{
	int fd = find_local_build_id(search, origin, id, wanted);

	if (fd < 0 && id->hex[0] && search->debuginfod)
		fd = if_build_id(fetch(search, id, wanted), id);
	return fd;
}

static bool has_checksum(int fd, uint32_t wanted)
{
	uint8_t block[32768];
	uint32_t sum = 0;
	uint64_t at = 0;

	for (ssize_t size;
	     at < MAX_CHECKSUMMED_BYTES && (size = pread(fd, block, sizeof(block), at)) > 0;
	     at += size)
		sum = crc32(sum, block, size);
	return sum == wanted;
}

static char *directory_of(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? xstrndup(path, slash - path) : xstrdup(".");
}

/* What a .gnu_debuglink section asks for. */
struct debug_link {
	const char *name;
	uint32_t checksum;
	struct build_id id; /* a quicker proof than the checksum, where there is one */
};

static bool satisfies(int fd, const struct debug_link *link)
{
	cleanup(elf_end_indirect) Elf *elf = elf_open(fd, ELF_C_READ);
	struct build_id id = build_id_of_elf(elf);
	GElf_Shdr header;

	/* The link may bear the file's own name, and so lead back to it. */
	if (!elf || (!elf_has_dwarf(elf) && elf_section(elf, ".gnu_debuglink", &header)))
		return false;
	return link->id.hex[0] ? build_id_equal(&id, &link->id) : has_checksum(fd, link->checksum);
}

static int follow_link(const struct search *search, const struct origin *origin, const char *path,
		       const struct debug_link *link)
{
	static const char *const places[][2] = { { "", "" },
						 { "", "/.debug" },
						 { DEBUG_ROOT, "" } };
	autofree char *directory = directory_of(path);

	for (size_t i = 0; link->name[0] && i < ARRAY_SIZE(places); i++) {
		autofree char *candidate =
			xasprintf("%s%s%s/%s", places[i][0], directory, places[i][1], link->name);
		autoclose int fd = search_path(search, origin, candidate);

		if (fd >= 0 && satisfies(fd, link))
			return take_fd(fd);
	}
	return -1;
}

static int find_separate(struct search *search, const struct origin *origin, const char *path,
			 Elf *elf)
{
	struct reader section = elf_section_bytes(elf, ".gnu_debuglink", PATH_MAX);
	struct debug_link link = { .name = read_string(&section), .id = build_id_of_elf(elf) };
	int fd;

	read_bytes(&section, section.left % sizeof(link.checksum));
	link.checksum = read_u32(&section);
	fd = follow_link(search, origin, path, &link);
	if (fd < 0)
		fd = search_build_id(search, origin, &link.id, WANT_DEBUG);
	/*
	 * A distribution names the link after the build-id, in every file that it ships. That its
	 * debug packages are not installed is no news.
	 */
	if (fd < 0 && link.name[0] && !(link.id.hex[0] && strstr(link.name, link.id.hex + 2)))
		search_warn(
			search,
			"%s has no source lines: its debug file %s is missing, unreadable or from another build. Put it beside the file, or under " DEBUG_ROOT
			".",
			path, link.name);
	return fd;
}

static int find_shared(struct search *search, const struct origin *origin, const char *path,
		       Elf *elf)
{
	static const char *const places[] = { "", "/.debug" };
	struct reader section = elf_section_bytes(elf, ".gnu_debugaltlink", PATH_MAX);
	const char *name = read_string(&section);
	struct build_id id = build_id_from(section.at, section.left);
	autofree char *directory = directory_of(path);
	int fd = -1;

	/* strip leaves this section behind. */
	if (!name[0] || !elf_has_dwarf(elf))
		return -1;
	if (name[0] == '/')
		fd = if_build_id(search_path(search, origin, name), &id);
	for (size_t i = 0; fd < 0 && i < ARRAY_SIZE(places); i++) {
		autofree char *beside = xasprintf("%s%s/%s", directory, places[i], name);

		fd = if_build_id(search_path(search, origin, beside), &id);
	}
	if (fd < 0 && strstr(name, ".dwz/")) {
		autofree char *packaged = xasprintf(DEBUG_ROOT "/%s", strstr(name, ".dwz/"));

		fd = if_build_id(search_path(search, origin, packaged), &id);
		if (fd < 0)
			fd = if_build_id(open_regular(AT_FDCWD, packaged), &id);
	}
	if (fd < 0)
		fd = search_build_id(search, origin, &id, WANT_DEBUG);
	if (fd < 0)
		search_warn(
			search,
			"%s lacks some names: the debug file that it shares, %s, is missing or from another build. Install it.",
			path, name);
	return fd;
}

struct debug_files search_debug_files(struct search *search, const struct origin *origin,
				      const char *path, Elf *elf)
{
	int fd = elf_has_dwarf(elf) ? -1 : find_separate(search, origin, path, elf);
	cleanup(elf_end_indirect) Elf *separate = elf_open(fd, ELF_C_READ);

	return (struct debug_files){ MAX(fd, -1),
				     MAX(find_shared(search, origin, path, separate ?: elf), -1) };
}
