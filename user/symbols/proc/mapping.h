/* One range of a process's address space, from /proc or from a side-band record. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct mapping {
	uint64_t start, end;
	uint64_t offset; /* of `start` in the file */
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t prot; /* PROT_* */
	bool shared;
	uint8_t build_id_size; /* 0 if the source did not say */
	uint8_t build_id[20];
	const char *path; /* as the kernel gives it: a path, "[heap]", "//anon" or "" */
};
