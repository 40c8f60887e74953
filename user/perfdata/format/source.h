/* The bytes of a recording, from a file or a pipe. Offsets count from its magic. */
#pragma once

#include <stdio.h>

#include "base/reader.h"

#define MAGIC_SIZE 8
#define FILE_CHANGED "it changed while it was being read"

struct file_source {
	FILE *file;
	FILE *spool; /* our own copy of a pipe, if we made one */
	const char *name;
	bool is_seekable;
	bool is_damaged;
	int64_t base;  /* where the magic is in `file` */
	uint64_t size; /* if it is seekable */
	uint64_t end;  /* where streaming stops */
	uint8_t *buffer;
	struct reader ahead; /* the unread part of the buffer */
	uint64_t offset;     /* of `ahead` */
	/* If set, it is told of the first damage in place of the user. */
	void (*on_damage)(void *context, uint64_t offset, const char *what);
	void *damage_context;
};

/* `file` is just after the magic. */
void source_init(struct file_source *source, FILE *file, const char *name);
void source_deinit(struct file_source *source);

/* Copies the rest of a pipe to a temporary file, so that it can seek. Reports a failure. */
int source_make_seekable(struct file_source *source);

/* Streams from `start` up to `end`. Only for a source that can seek. */
void source_select(struct file_source *source, uint64_t start, uint64_t end);

/* Reads on, so that `ahead` holds any whole record. False if there was nothing more. */
bool source_fill(struct file_source *source);

/* Passes over bytes of the stream. False if it ends first. */
bool source_skip(struct file_source *source, uint64_t size);

/* A copy of part of a seekable source, for the caller to free; NULL if it is not all there. */
void *source_copy(struct file_source *source, uint64_t offset, uint64_t size);

/* Warns of the first damage only: the rest tends to follow from it. */
void source_damage(struct file_source *source, uint64_t offset, const char *what);
