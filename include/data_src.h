/* Reading a hardware memory sample's `data_src`. */
#pragma once

#include "sample.h"

/*
 * The counters of perf c2c. One sample can raise several, so its class is a mask of their bits.
 * Saved profiles hold these numbers: add at the end.
 */
enum mem_counter {
	MEM_RECORDS,
	MEM_LOCKED,
	MEM_BLOCKED_DATA,
	MEM_BLOCKED_ADDRESS,
	MEM_LOADS,
	MEM_LOAD_NO_ADDRESS,
	MEM_LOAD_UNCACHED,
	MEM_LOAD_IO,
	MEM_LOAD_FILL_BUFFER,
	MEM_LOAD_L1,
	MEM_LOAD_L2,
	MEM_LOAD_LLC,
	MEM_LOAD_MISS,
	MEM_HITM_LOCAL,
	MEM_HITM_REMOTE,
	MEM_PEER_LOCAL,
	MEM_PEER_REMOTE,
	MEM_REMOTE_HIT,
	MEM_DRAM_LOCAL,
	MEM_DRAM_REMOTE,
	MEM_LOAD_SHARED,
	MEM_LOAD_EXCLUSIVE,
	MEM_STORES,
	MEM_STORE_NO_ADDRESS,
	MEM_STORE_UNCACHED,
	MEM_STORE_L1_HIT,
	MEM_STORE_L1_MISS,
	MEM_STORE_NO_LEVEL,
	MEM_UNPARSED,
	MEM_NO_MAP,
	/*
	 * Not one of perf's: the line came from another core's cache, by evidence that perf's HITM
	 * and peer counters miss (Zen 3, Lion Cove, stores from Golden Cove on).
	 */
	MEM_TRANSFER,
	MEM_COUNTER_COUNT,
};

#define MEM_BIT(counter) (1U << (counter))
#define MEM_ANY_HITM (MEM_BIT(MEM_HITM_LOCAL) | MEM_BIT(MEM_HITM_REMOTE))
#define MEM_ANY_PEER (MEM_BIT(MEM_PEER_LOCAL) | MEM_BIT(MEM_PEER_REMOTE))
#define MEM_CONTENDED (MEM_ANY_HITM | MEM_ANY_PEER | MEM_BIT(MEM_TRANSFER))

/*
 * The fields of `union perf_mem_data_src`, spelled out because BPF programs include no kernel
 * header and because older headers lack the newer bits.
 */
#define SRC_OP_LOAD (1ULL << 1)
#define SRC_OP_STORE (1ULL << 2)
#define SRC_LEVEL_NONE (1ULL << 5)
#define SRC_HIT (1ULL << 6)
#define SRC_MISS (1ULL << 7)
#define SRC_L1 (1ULL << 8)
#define SRC_FILL_BUFFER (1ULL << 9)
#define SRC_L2 (1ULL << 10)
#define SRC_L3 (1ULL << 11)
#define SRC_LOCAL_RAM (1ULL << 12)
#define SRC_REMOTE_RAM (3ULL << 13)
#define SRC_REMOTE_CACHE (3ULL << 15)
#define SRC_IO (1ULL << 17)
#define SRC_UNCACHED (1ULL << 18)
#define SRC_SNOOP_RESULTS (15ULL << 20)
#define SRC_SNOOP_HIT (1ULL << 21)
#define SRC_SNOOP_HITM (1ULL << 23)
#define SRC_LOCKED (1ULL << 25)
#define SRC_REMOTE (1ULL << 37)
#define SRC_SNOOP_PEER (1ULL << 39)
#define SRC_BLOCKED_DATA (1ULL << 41)
#define SRC_BLOCKED_ADDRESS (1ULL << 42)
#define SRC_HOPS (7ULL << 43)

static inline __u32 mem_bit_if(__u64 condition, enum mem_counter counter)
{
	return condition ? MEM_BIT(counter) : 0;
}

/* perf takes the remote bit to mean another node only when no hop count qualifies it. */
static inline bool mem_is_remote(__u64 src)
{
	return (src & (SRC_REMOTE | SRC_HOPS)) == SRC_REMOTE;
}

static inline __u32 mem_classify_load_hit(__u64 src)
{
	__u32 mask = mem_bit_if(src & SRC_UNCACHED, MEM_LOAD_UNCACHED) |
		     mem_bit_if(src & SRC_IO, MEM_LOAD_IO) |
		     mem_bit_if(src & SRC_FILL_BUFFER, MEM_LOAD_FILL_BUFFER) |
		     mem_bit_if(src & SRC_L1, MEM_LOAD_L1) |
		     mem_bit_if(src & SRC_LOCAL_RAM, MEM_DRAM_LOCAL) |
		     mem_bit_if((src & SRC_REMOTE_RAM) || mem_is_remote(src), MEM_DRAM_REMOTE);

	if (src & (SRC_L2 | SRC_L3)) {
		if (src & SRC_SNOOP_HITM)
			mask |= MEM_BIT(MEM_HITM_LOCAL);
		else
			mask |= mem_bit_if(src & SRC_L2, MEM_LOAD_L2) |
				mem_bit_if(src & SRC_L3, MEM_LOAD_LLC);
		mask |= mem_bit_if(src & SRC_SNOOP_PEER, MEM_PEER_LOCAL);
	}
	if (mask & (MEM_BIT(MEM_DRAM_LOCAL) | MEM_BIT(MEM_DRAM_REMOTE)))
		mask |= MEM_BIT(src & SRC_SNOOP_HIT ? MEM_LOAD_SHARED : MEM_LOAD_EXCLUSIVE);
	return mask;
}

static inline __u32 mem_classify_load(__u64 src)
{
	__u32 mask = mem_bit_if(src & SRC_MISS, MEM_LOAD_MISS);

	if (src & SRC_HIT)
		mask |= mem_classify_load_hit(src);
	if (!(src & SRC_REMOTE_CACHE) && !mem_is_remote(src))
		return mask;
	if (src & SRC_SNOOP_HIT)
		return mask | MEM_BIT(MEM_REMOTE_HIT);
	if (src & SRC_SNOOP_HITM)
		return mask | MEM_BIT(MEM_HITM_REMOTE);
	if (src & SRC_SNOOP_PEER)
		return mask | MEM_BIT(MEM_REMOTE_HIT) | MEM_BIT(MEM_PEER_REMOTE);
	return mask;
}

static inline __u32 mem_classify_store(__u64 src)
{
	return mem_bit_if((src & SRC_HIT) && (src & SRC_UNCACHED), MEM_STORE_UNCACHED) |
	       mem_bit_if((src & SRC_HIT) && (src & SRC_L1), MEM_STORE_L1_HIT) |
	       mem_bit_if((src & SRC_MISS) && (src & SRC_L1), MEM_STORE_L1_MISS) |
	       mem_bit_if(src & SRC_LEVEL_NONE, MEM_STORE_NO_LEVEL);
}

/* Zen 3 names another core's cache as the source, but never gives a snoop result. */
static inline bool mem_came_from_a_core(__u64 src)
{
	return (src & (SRC_SNOOP_HITM | SRC_SNOOP_PEER)) ||
	       ((src & SRC_REMOTE_CACHE) && !(src & SRC_SNOOP_RESULTS));
}

/*
 * The mask of counters that a sample raises. MEM_NO_MAP is left to the caller, who knows the
 * mappings.
 */
static inline __u32 mem_classify(__u64 data_src, __u64 address)
{
	__u32 mask = MEM_BIT(MEM_RECORDS) | mem_bit_if(data_src & SRC_LOCKED, MEM_LOCKED) |
		     mem_bit_if(data_src & SRC_BLOCKED_DATA, MEM_BLOCKED_DATA) |
		     mem_bit_if(data_src & SRC_BLOCKED_ADDRESS, MEM_BLOCKED_ADDRESS);

	if (data_src & SRC_OP_LOAD)
		mask |= MEM_BIT(MEM_LOADS) |
			(address ? mem_classify_load(data_src) : MEM_BIT(MEM_LOAD_NO_ADDRESS));
	else if (data_src & SRC_OP_STORE)
		mask |= MEM_BIT(MEM_STORES) |
			(address ? mem_classify_store(data_src) : MEM_BIT(MEM_STORE_NO_ADDRESS));
	else
		return mask | MEM_BIT(MEM_UNPARSED);

	if (address && !(mask & MEM_CONTENDED) && mem_came_from_a_core(data_src))
		mask |= MEM_BIT(MEM_TRANSFER);
	return mask;
}

/*
 * The enum access_kind of a class; 0 if it was neither a load nor a store. A locked instruction
 * always reads and writes, whichever half the hardware sampled.
 */
static inline __u32 mem_access_kind(__u32 mask)
{
	if (!(mask & (MEM_BIT(MEM_LOADS) | MEM_BIT(MEM_STORES))))
		return 0;
	if (mask & MEM_BIT(MEM_LOCKED))
		return ACCESS_RMW;
	return mask & MEM_BIT(MEM_LOADS) ? ACCESS_LOAD : ACCESS_STORE;
}
