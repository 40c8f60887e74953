#include "symbols/elf/search.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <zlib.h>

#include "base/alloc.h"
#include "base/diag.h"
#include "symbols/elf/provenance.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define DWZ ".dwz/"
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
	folder_index_deinit(&search->symfs_files);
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
	int fd = search->symfs ? origin_open_in(origin, search->symfs, path) : -ENOENT;

	return fd >= 0 ? fd : origin_open(origin, path);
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

/*
 * Fetches the source file at `source`, or without that the wanted file. The client is loaded only
 * when asked for: it brings libcurl and some thirty other libraries.
 */
static int fetch(struct search *search, const struct build_id *id, enum wanted_file wanted,
		 const char *source)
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
	int (*find_source)(void *, const char *, int, const char *, char **) =
		dlsym(library, "debuginfod_find_source");
	void *client = begin();
	int fd = -ENOMEM;

	if (client)
		fd = source ? find_source(client, id->hex, 0, source, NULL)
			    : find(client, id->hex, 0, NULL);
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
	/* The folder may itself be a tree of debug files. */
	if (fd < 0 && search->symfs)
		fd = if_build_id(origin_open_in(&(struct origin){}, search->symfs,
						path + strlen(DEBUG_ROOT)),
				 id);
	if (fd < 0)
		fd = if_build_id(search_perf_cache(id, wanted == WANT_DEBUG ? "debug" : "elf"), id);
	return fd;
}

int search_file(struct search *search, const struct origin *origin, const struct file_proof *proof,
		enum wanted_file wanted)
{
	const struct build_id *id = &proof->id;
	int fd = search->symfs
			 ? folder_index_open(&search->symfs_files, search->symfs, proof, wanted)
			 : -1;

	if (fd < 0)
		fd = find_local_build_id(search, origin, id, wanted);
	if (fd < 0 && id->hex[0] && search->debuginfod)
		fd = if_build_id(fetch(search, id, wanted, NULL), id);
	return MAX(fd, -1);
}

int search_source(struct search *search, const struct origin *origin, const struct build_id *id,
		  const char *path)
{
	int fd = search_path(search, origin, path);

	if (fd >= 0 || !search->debuginfod || !id->hex[0] || path[0] != '/')
		return fd;

	int fetched = fetch(search, id, WANT_DEBUG, path);

	return fetched >= 0 ? fetched : fd;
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

static bool satisfies(int fd, const struct debug_link *link)
{
	struct elf_summary file;

	/* The link may bear the file's own name, and so lead back to it. */
	if (!elf_summarize(fd, &file) || (!file.has_dwarf && file.separate.name[0]))
		return false;
	return link->id.hex[0] ? build_id_equal(&file.id, &link->id)
			       : has_checksum(fd, link->checksum);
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

/* Without a link, a debug file may still have the usual name, or be an unstripped copy. */
static int find_unlinked(struct search *search, const struct origin *origin, const char *path,
			 const struct file_proof *proof)
{
	static const char *const places[][2] = { { "", "" },
						 { "", ".debug" },
						 { DEBUG_ROOT, ".debug" } };

	for (size_t i = 0; search->symfs && i < ARRAY_SIZE(places); i++) {
		autofree char *candidate = xasprintf("%s%s%s", places[i][0], path, places[i][1]);
		autoclose int fd = origin_open_in(origin, search->symfs, candidate);
		struct elf_summary file;

		if (elf_summarize(fd, &file) && file.has_dwarf &&
		    (build_id_equal(&file.id, &proof->id) ||
		     has_fingerprint(fd, proof->fingerprint)))
			return take_fd(fd);
	}
	return search_file(search, origin, proof, WANT_DEBUG);
}

static int find_separate(struct search *search, const struct origin *origin, const char *path,
			 int own, const struct debug_link *link)
{
	int fd = follow_link(search, origin, path, link);
	struct file_proof proof = { .id = link->id };

	if (fd >= 0)
		return fd;
	if (search->symfs && !link->id.hex[0])
		proof.fingerprint = provenance_of_file(own).fingerprint;
	return find_unlinked(search, origin, path, &proof);
}

/* A distribution names its links after their build-ids, which tells the reader nothing new. */
static char *telling_name(const struct debug_link *link)
{
	bool tells = link->name[0] && !(link->id.hex[0] && strstr(link->name, link->id.hex + 2));

	return tells ? xstrdup(link->name) : NULL;
}

static int find_shared(struct search *search, const struct origin *origin, const char *path,
		       const struct elf_summary *file)
{
	static const char *const places[] = { "", "/.debug" };
	const char *name = file->shared.name, *in_dwz = strstr(name, DWZ);
	struct build_id id = file->shared.id;
	autofree char *directory = directory_of(path);
	int fd = -1;

	/* strip leaves this section behind. */
	if (!name[0] || !file->has_dwarf)
		return -1;
	if (name[0] == '/')
		fd = if_build_id(search_path(search, origin, name), &id);
	for (size_t i = 0; fd < 0 && i < ARRAY_SIZE(places); i++) {
		autofree char *beside = xasprintf("%s%s/%s", directory, places[i], name);

		fd = if_build_id(search_path(search, origin, beside), &id);
	}
	if (fd < 0 && in_dwz) {
		autofree char *packaged = xasprintf(DEBUG_ROOT "/%s", in_dwz);

		fd = if_build_id(search_path(search, origin, packaged), &id);
		if (fd < 0)
			fd = if_build_id(
				origin_open_in(origin, DEBUG_ROOT "/" DWZ, in_dwz + strlen(DWZ)),
				&id);
	}
	if (fd < 0)
		fd = search_file(search, origin, &(struct file_proof){ .id = id }, WANT_DEBUG);
	if (fd < 0)
		search_warn(
			search,
			"%s lacks some names: the debug file that it shares, %s, is missing or from another build. Install it.",
			path, name);
	return fd;
}

struct debug_files search_debug_files(struct search *search, const struct origin *origin,
				      const char *path, int fd)
{
	struct elf_summary file;

	elf_summarize(fd, &file);

	struct debug_files found = { -1, -1, .has_names = file.has_dwarf || file.has_symbols };

	if (!file.has_dwarf)
		found.separate = find_separate(search, origin, path, fd, &file.separate);
	if (found.separate >= 0) {
		elf_summarize(found.separate, &file);
		found.has_names = true;
	} else if (!file.has_dwarf) {
		found.missing = telling_name(&file.separate);
	}
	found.shared = find_shared(search, origin, path, &file);
	found.incomplete = file.has_dwarf && file.shared.name[0] && found.shared < 0;
	return found;
}
