#include "agent/archive.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/diag.h"
#include "profile/file.h"
#include "profile/replacement.h"

#define FOLDER_MODE 0700
#define NAME_START "bpfc2c-%Y%m%dT%H%M%S."
#define MS_PER_S 1000

/* "bpfc2c-20260131T093000.000Z.data": names sort by time. */
static char *name_of(uint64_t start_ms)
{
	time_t seconds = start_ms / MS_PER_S;
	struct tm parts = {};
	char start[64];

	gmtime_r(&seconds, &parts);
	strftime(start, sizeof(start), NAME_START, &parts);
	return xasprintf("%s%03uZ.data", start, (unsigned int)(start_ms % MS_PER_S));
}

static char *path_of(const struct archive *archive, uint64_t start_ms)
{
	autofree char *name = name_of(start_ms);

	return xasprintf("%s/%s", archive->folder, name);
}

/* False unless name_of() would give exactly this name. */
static bool parse_name(const char *name, uint64_t *start_ms)
{
	struct tm parts = {};
	const char *rest = strptime(name, NAME_START, &parts);

	if (!rest)
		return false;
	*start_ms = (uint64_t)timegm(&parts) * MS_PER_S + strtoul(rest, NULL, 10);

	autofree char *ours = name_of(*start_ms);

	return !strcmp(name, ours);
}

static void take_on(struct archive *archive, uint64_t start_ms)
{
	autofree char *path = path_of(archive, start_ms);
	struct stat status;

	if (lstat(path, &status) || !S_ISREG(status.st_mode) || status.st_uid != geteuid())
		return;

	uint64_t bytes = MAX(status.st_size, status.st_blocks * DEV_BSIZE);

	vec_push(&archive->files, (struct archived){ start_ms, bytes });
	archive->bytes += bytes;
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(((const struct archived *)a)->start_ms,
		       ((const struct archived *)b)->start_ms);
}

/* A week of files is too many to list at every interval, so this is seldom done. */
static bool scan(struct archive *archive)
{
	mkdir(archive->folder, FOLDER_MODE);

	DIR *folder = opendir(archive->folder);
	uint64_t start_ms;

	archive->files.count = archive->bytes = 0;
	if (!folder)
		return false;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (parse_name(entry->d_name, &start_ms))
			take_on(archive, start_ms);
		else if (replacement_is_abandoned(entry->d_name))
			unlinkat(dirfd(folder), entry->d_name, 0);
	}
	closedir(folder);
	vec_sort(&archive->files, compare_starts);
	return true;
}

int archive_init(struct archive *archive, const char *folder, uint64_t max_age_ns,
		 uint64_t max_bytes)
{
	*archive = (struct archive){ folder, max_age_ns, max_bytes, .failing = false };
	if (mkdir(folder, FOLDER_MODE) && (errno == ENOSPC || errno == EDQUOT))
		return 0;
	if (!scan(archive) || faccessat(AT_FDCWD, folder, W_OK, AT_EACCESS))
		return fail("cannot keep a history in %s: %s; --history chooses another folder",
			    folder, strerror(errno));
	return 0;
}

void archive_deinit(struct archive *archive)
{
	vec_free(&archive->files);
}

/* The profile that starts at `now_ms` stays, even if it alone is past the size. */
static void trim(struct archive *archive, uint64_t now_ms)
{
	uint64_t oldest_ms = now_ms - MIN(now_ms, archive->max_age_ns / NS_PER_MS);
	size_t kept = 0;

	vec_for_each(file, &archive->files) {
		if (file->start_ms == now_ms ||
		    (file->start_ms >= oldest_ms && archive->bytes <= archive->max_bytes)) {
			archive->files.items[kept++] = *file;
			continue;
		}

		autofree char *path = path_of(archive, file->start_ms);

		if (unlink(path) && errno != ENOENT)
			warning_once("cannot delete %s: %s. The history may outgrow its bounds.",
				     path, strerror(errno));
		archive->bytes -= file->bytes;
	}
	archive->files.count = kept;
}

static void discard(enum diag_level level __attribute__((unused)),
		    const char *message __attribute__((unused)),
		    void *context __attribute__((unused)))
{
}

static bool save(struct archive *archive, const struct profile *profile, const char *path)
{
	if (archive->failing)
		diag_redirect(discard, NULL);

	bool saved = !profile_save(profile, path);

	diag_redirect(NULL, NULL);
	if (!saved && !archive->failing)
		warning("sampling goes on, but intervals are not saved until that is put right");
	if (saved && archive->failing)
		note("intervals are being saved again");
	archive->failures += !saved;
	archive->failing = !saved;
	return saved;
}

void archive_add(struct archive *archive, const struct profile *profile)
{
	uint64_t start_ms = profile->info.start_ns / NS_PER_MS;
	autofree char *path = path_of(archive, start_ms);

	/* Whoever made room may have done it here. */
	if (archive->failing || access(archive->folder, F_OK))
		scan(archive);
	if (save(archive, profile, path))
		take_on(archive, start_ms);
	trim(archive, start_ms);
}
