/* The other work of a real program, among which its sharing is a small part. */
#pragma once

#include "harness.h"

#define INLINE static inline __attribute__((always_inline))

/* 64 KiB for each worker, which is more than a first-level cache holds. */
#define TALLY_BITS 14
static struct ALIGNED {
	uint64_t hash;
	uint32_t counts[1 << TALLY_BITS];
} tallies[2];

INLINE uint64_t stir(uint64_t hash)
{
	return (hash ^ hash >> 29) * 0x9e3779b97f4a7c15u + 1;
}

/* Updates a worker's own table at random, for about 2 ns a round. Returns 32 random bits. */
INLINE uint32_t other_work(int id, int rounds)
{
	uint64_t hash = tallies[id].hash + id;

	for (int i = 0; i < rounds; i++) {
		hash = stir(hash);
		tallies[id].counts[hash >> (64 - TALLY_BITS)]++;
	}
	tallies[id].hash = hash;
	return hash >> 32;
}
