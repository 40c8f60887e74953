/* The terms in which BPF, the perf.data reader and the profile all describe a sample. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

/* A 64-bit mask has a bit for each byte of a line. The architecture gives the actual size. */
#define MAX_LINE_SIZE 64

/* Every sample of the target ends in exactly one of these counters. */
enum fate {
	FATE_SHARED,	   /* counted in the rows of an admitted line */
	FATE_PRIVATE,	   /* had an address, on a line that no other CPU was seen to use */
	FATE_NO_ACCESS,	   /* touched no memory */
	FATE_UNDECODED,	   /* its code could not be read or decoded */
	FATE_ADDRESS_LOST, /* touched memory at an address that could not be recovered */
	FATE_DROPPED,	   /* a map or queue was full */
	FATE_CODE,	   /* taken for its code address or its branches, and counted there */
	FATE_COUNT,
};

enum access_kind {
	ACCESS_LOAD = 1,
	ACCESS_STORE = 2,
	ACCESS_RMW = ACCESS_LOAD | ACCESS_STORE,
};

/* What makes two addresses one line. */
enum line_space {
	SPACE_PRIVATE, /* object: the address space; position: the address */
	SPACE_SHARED,  /* object: the file; position: the offset in it */
	SPACE_KERNEL,  /* object: 0; position: the address */
};

/* What a group of samples showed about other CPUs. Each is a number of samples. */
enum evidence {
	SEEN_SAMPLES,
	/* The line's previous sample was recent, and from another thread on another CPU... */
	SEEN_HANDOFFS,
	SEEN_SIMULTANEOUS, /* ...within one sampling period */
	SEEN_OVERLAPS,	   /* ...on some of the same bytes, one of the two being a write */
	SEEN_SIBLINGS,	   /* ...on the other hardware thread of this core */
	SEEN_TURNS,	   /* ...and the line has changed since, but held still during this probe */
	/* The line was read twice while the sampled thread stood still... */
	SEEN_PROBES,
	SEEN_WRITES,	 /* ...and another CPU changed it in between */
	SEEN_OWN_WRITES, /* ...in the bytes of this very access */
	SEEN_COUNT,
};

/* One bit for each byte of a line that an access covers; `offset` is below MAX_LINE_SIZE. */
static inline __u64 byte_mask(__u32 offset, __u32 size)
{
	return (size >= MAX_LINE_SIZE ? ~0ULL : (1ULL << size) - 1) << offset;
}
