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
