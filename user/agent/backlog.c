#include "agent/backlog.h"

#include <stdbool.h>
#include <string.h>

#define WAITING UINT64_MAX

void backlog_init(struct backlog *backlog)
{
	*backlog = (struct backlog){ .lock = PTHREAD_MUTEX_INITIALIZER };
}

static void free_cursor(struct cursor *cursor)
{
	free(cursor->client);
	free(cursor);
}

void backlog_deinit(struct backlog *backlog)
{
	vec_for_each(interval, &backlog->intervals)
		free(interval->bytes);
	vec_for_each(cursor, &backlog->cursors)
		free_cursor(*cursor);
	vec_free(&backlog->intervals);
	vec_free(&backlog->cursors);
}

static struct pprof_file copy_of(struct pprof_file file)
{
	return (struct pprof_file){ memcpy(xcalloc(file.size ?: 1, 1), file.bytes, file.size),
				    file.size };
}

static uint64_t next_number(const struct backlog *backlog)
{
	return backlog->first + backlog->intervals.count;
}

static void expire_cursors(struct backlog *backlog, uint64_t now)
{
	size_t kept = 0;

	vec_for_each(cursor, &backlog->cursors) {
		if ((*cursor)->expires > now)
			backlog->cursors.items[kept++] = *cursor;
		else
			free_cursor(*cursor);
	}
	backlog->cursors.count = kept;
}

static void trim(struct backlog *backlog)
{
	uint64_t wanted = next_number(backlog);
	struct pprof_file *intervals = backlog->intervals.items;
	size_t gone = 0;

	vec_for_each(cursor, &backlog->cursors)
		wanted = MIN(wanted, (*cursor)->next);
	for (; gone + 1 < backlog->intervals.count &&
	       (backlog->first + gone < wanted || backlog->bytes > BACKLOG_BYTES);
	     gone++) {
		backlog->bytes -= intervals[gone].size;
		free(intervals[gone].bytes);
	}
	backlog->first += gone;
	backlog->intervals.count -= gone;
	memmove(intervals, intervals + gone, backlog->intervals.count * sizeof(*intervals));
}

void backlog_add(struct backlog *backlog, struct pprof_file interval, uint64_t now)
{
	pthread_mutex_lock(&backlog->lock);
	vec_push(&backlog->intervals, copy_of(interval));
	backlog->bytes += interval.size;
	expire_cursors(backlog, now);
	trim(backlog);
	pthread_mutex_unlock(&backlog->lock);
}

/* Of scrapers that look alike, the one that left first comes back first. */
static struct cursor *cursor_left_by(const struct backlog *backlog, const char *client)
{
	struct cursor *oldest = NULL;

	vec_for_each(cursor, &backlog->cursors)
		if ((*cursor)->expires < (oldest ? oldest->expires : WAITING) &&
		    !strcmp((*cursor)->client, client))
			oldest = *cursor;
	return oldest;
}

struct cursor *backlog_begin(struct backlog *backlog, const char *client, uint64_t now)
{
	pthread_mutex_lock(&backlog->lock);
	expire_cursors(backlog, now);

	struct cursor *cursor = cursor_left_by(backlog, client);

	if (!cursor) {
		cursor = *vec_push(&backlog->cursors, xcalloc(1, sizeof(*cursor)));
		cursor->client = xstrdup(client);
		cursor->next = next_number(backlog);
	}
	cursor->expires = WAITING;
	pthread_mutex_unlock(&backlog->lock);
	return cursor;
}

/* It joins copies, so that the sampling thread never waits for that. */
struct pprof_file backlog_finish(struct backlog *backlog, struct cursor *cursor, uint64_t now)
{
	VEC(struct pprof_file) parts = {};
	struct pprof_file joined = {};

	pthread_mutex_lock(&backlog->lock);

	struct pprof_file latest = copy_of(backlog->intervals.items[backlog->intervals.count - 1]);
	bool whole = cursor->next >= backlog->first;

	for (uint64_t number = cursor->next; whole && number < next_number(backlog); number++)
		vec_push(&parts, copy_of(backlog->intervals.items[number - backlog->first]));
	cursor->next = next_number(backlog);
	cursor->expires = now + BACKLOG_GRACE_NS;
	pthread_mutex_unlock(&backlog->lock);

	if (whole)
		joined = pprof_join(latest, parts.items, parts.count);
	vec_for_each(part, &parts)
		free(part->bytes);
	vec_free(&parts);
	free(latest.bytes);
	return joined;
}

void backlog_abandon(struct backlog *backlog, struct cursor *cursor)
{
	pthread_mutex_lock(&backlog->lock);
	cursor->expires = 0;
	pthread_mutex_unlock(&backlog->lock);
}
