#include "agent/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/diag.h"
#include "profile/storage/file.h"
#include "profile/storage/replacement.h"

#define FOLDER_MODE 0700
#define NAME_START "bpfc2c-%Y%m%dT%H%M%S."
#define MS_PER_S 1000
#define LOCK_TRIES 10
#define LOCK_PAUSE_US 20000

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
static void scan(struct archive *archive)
{
	uint64_t start_ms;

	archive->files.count = archive->bytes = 0;
	rewinddir(archive->locked);
	for (const struct dirent *entry; (entry = readdir(archive->locked));) {
		if (parse_name(entry->d_name, &start_ms))
			take_on(archive, start_ms);
		else if (replacement_is_abandoned(entry->d_name))
			unlinkat(dirfd(archive->locked), entry->d_name, 0);
	}
	vec_sort(&archive->files, compare_starts);
}

/* A child that a killed agent had just forked shares its lock for a moment. */
static bool lock(DIR *folder)
{
	for (int tries = 1; flock(dirfd(folder), LOCK_EX | LOCK_NB); tries++) {
		if (errno != EWOULDBLOCK || tries == LOCK_TRIES)
			return false;
		usleep(LOCK_PAUSE_US);
	}
	return true;
}

static void unlock(struct archive *archive)
{
	if (archive->locked)
		closedir(take(archive->locked));
	archive->files.count = archive->bytes = 0;
}

/* False once the folder has been deleted or moved. */
static bool is_locked(const struct archive *archive)
{
	struct stat held, named;

	return archive->locked && !fstat(dirfd(archive->locked), &held) &&
	       !stat(archive->folder, &named) && held.st_dev == named.st_dev &&
	       held.st_ino == named.st_ino;
}

static int cannot_keep(const struct archive *archive)
{
	return fail("cannot keep a history in %s: %s; --history chooses another folder",
		    archive->folder,
		    errno == EWOULDBLOCK ? "another agent is using it" : strerror(errno));
}

/* Makes the folder that has our name ours. */
static int claim(struct archive *archive)
{
	unlock(archive);
	if (!mkdir(archive->folder, FOLDER_MODE) || errno == EEXIST)
		archive->locked = opendir(archive->folder);
	if (!archive->locked || faccessat(AT_FDCWD, archive->folder, W_OK, AT_EACCESS) ||
	    !lock(archive->locked)) {
		cannot_keep(archive);
		unlock(archive);
		return -1;
	}
	scan(archive);
	return 0;
}

int archive_init(struct archive *archive, const char *folder, uint64_t max_age_ns,
		 uint64_t max_bytes)
{
	*archive = (struct archive){ folder, max_age_ns, max_bytes, .failing = false };
	if (mkdir(folder, FOLDER_MODE) && (errno == ENOSPC || errno == EDQUOT))
		return 0;
	return claim(archive);
}

void archive_deinit(struct archive *archive)
{
	unlock(archive);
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

	bool saved = (is_locked(archive) || !claim(archive)) && !profile_save(profile, path);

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
	if (archive->failing && is_locked(archive))
		scan(archive);
	if (save(archive, profile, path))
		take_on(archive, start_ms);
	trim(archive, start_ms);
}
