/* What stays true of a file once it is stripped, and takes more reading than its headers. */
#pragma once

#include <stdbool.h>

#include "profile/data.h"

struct provenance {
	/*
	 * Stands in for a build-id that the file lacks: a hash of where its sections are loaded,
	 * and of its code or of the id that Go gave it. Profiles save it, so it must never change.
	 */
	uint64_t fingerprint;
	enum language language; /* Rust or Go, which are built in their own ways; else unknown */
};

/* A worker reads it. All zeros if that fails. */
struct provenance provenance_of_file(int fd);

static inline bool has_fingerprint(int fd, uint64_t fingerprint)
{
	return fingerprint && provenance_of_file(fd).fingerprint == fingerprint;
}
