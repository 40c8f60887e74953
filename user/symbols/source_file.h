/* Whether a source file, as it is now, is the one that a binary was compiled from. */
#pragma once

#include <md5.h>

#include "symbols/machine/machine.h"

/* What a line table says of one file. A member is all zeros where it says nothing. */
struct source_stamp {
	uint8_t md5[MD5_DIGEST_LENGTH];
	uint64_t size, modified_s;
};

/* From the best to the worst. */
enum source_match {
	SOURCE_VERIFIED, /* by its checksum */
	SOURCE_DATED,	 /* there is no checksum, but it was not written after the build */
	SOURCE_CHOSEN,	 /* it was, but the user pointed at it with --symfs */
	SOURCE_NEWER,	 /* it was */
	SOURCE_DIFFERS,	 /* by its checksum or its size */
};

/*
 * The stamps of the files in the unit that holds a named code of the profile, each at the id of its
 * path among the profile's strings. They are read in the worker. The caller frees them.
 */
struct source_stamp *source_stamps(struct machine *machine, struct profile *profile, uint32_t code);

/* Judges the file that binary_open_source() opened at `path`, by the `size` bytes read from it. */
enum source_match source_match(struct binary *binary, const struct source_stamp *stamp,
			       const char *path, int fd, const void *bytes, size_t size);
