/* What a recording says about the machine that made it. */
#pragma once

#include "arch/arch.h"
#include "base/cpulist.h"
#include "base/table.h"
#include "base/vec.h"
#include "perfdata/format/record.h"

#define BUILD_ID_BYTES 20
#define NODE_UNKNOWN UINT32_MAX

struct file_build_id {
	uint64_t path_hash;
	/* End of key. */
	uint8_t size;
	uint8_t bytes[BUILD_ID_BYTES];
};

/* Consecutive blocks of physical memory on one NUMA node. */
struct node_blocks {
	uint64_t first, end;
	uint32_t node;
};

struct recorded_host {
	const struct arch *arch;
	char *name, *release, *architecture;
	bool has_clock;
	uint64_t clock_offset_ns; /* from a sample's time to the Unix epoch's, modulo 2^64 */
	struct cpulist cpus;	  /* those whose node is known */
	uint16_t node_of[MAX_CPUS];
	uint32_t core_of[MAX_CPUS]; /* numbered from 1; 0 if unknown */
	uint64_t block_size;
	VEC(struct node_blocks) blocks; /* sorted */
	TABLE(struct file_build_id) build_ids;
};

struct recorded_host *host_create(void);
void host_destroy(struct recorded_host *host);

/* Each reads the header feature of that name, and sets the reader's `overrun` if it is damaged. */
void host_read_name(struct recorded_host *host, struct reader *feature);
void host_read_release(struct recorded_host *host, struct reader *feature);
void host_read_architecture(struct recorded_host *host, struct reader *feature);
void host_read_clock(struct recorded_host *host, struct reader *feature);
void host_read_cpu_topology(struct recorded_host *host, struct reader *feature);
void host_read_numa_topology(struct recorded_host *host, struct reader *feature);
void host_read_memory_topology(struct recorded_host *host, struct reader *feature);
void host_read_build_ids(struct recorded_host *host, struct reader *feature);

void host_add_build_id(struct recorded_host *host, const struct record *record);

/* NULL if the recording has none for that path. */
const struct file_build_id *host_build_id(const struct recorded_host *host, const char *path);

uint32_t host_node_of_memory(const struct recorded_host *host, uint64_t physical);

/* A string as header features hold it: a size, then that many bytes with a NUL among them. */
static inline const char *read_feature_string(struct reader *feature)
{
	struct reader padded = read_part(feature, read_u32(feature));

	return read_string(&padded);
}
