/* Saved profiles. docs/internals/profile-format.md describes the bytes. */
#pragma once

#include "profile/profile.h"

#define PROFILE_MAGIC "BPFC2C\r\n"
#define PROFILE_MAGIC_SIZE 8

/*
 * `name` is for messages. Each function reports its own failure. A pipe that its reader has closed
 * is none, and only sets the file's error flag.
 */
int profile_write(const struct profile *profile, FILE *file, const char *name);

/* Reads into an empty profile, from just after the magic, which the caller has checked. */
int profile_read(struct profile *profile, FILE *file, const char *name);

/* Replaces `path` atomically with a file of mode 0600, never through a symbolic link. */
int profile_save(const struct profile *profile, const char *path);
