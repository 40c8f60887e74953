/*
 * The target's mappings, as the kernel has them at this moment. Every read of user memory asks here
 * first, since reading a device's register can change the device.
 */
#pragma once

#include "sampler.h"

struct vma {
	__u64 start, end;
	__u64 object;  /* the file of a shared mapping; 0 for a private one */
	__u64 offset;  /* of `start` in that file */
	bool ordinary; /* known to be plain memory, which a read cannot disturb */
};

/* False, with `vma` emptied, if no mapping is known to hold the address. */
int find_vma(const struct sample *sample, __u64 address, struct vma *vma);

/* Whether the bytes may be read. `last` saves a search, and serves for one sample only. */
static __always_inline bool is_ordinary(const struct sample *sample, __u64 address, __u32 size,
					struct vma *last)
{
	if (address - last->start >= last->end - last->start)
		find_vma(sample, address, last);
	return last->ordinary && size <= last->end - address;
}
