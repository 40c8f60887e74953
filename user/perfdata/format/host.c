#include "perfdata/format/host.h"

#include "profile/storage/validate.h"

#define MISC_BUILD_ID_SIZE (1 << 15)
#define CLOCK_DATA_VERSION 1
#define MEMORY_TOPOLOGY_VERSION 1
#define MAX_BLOCK_RUNS (1 << 20)

struct recorded_host *host_create(void)
{
	struct recorded_host *host = xcalloc(1, sizeof(*host));

	host->arch = arch_from_name("");
	table_init(&host->build_ids.table, sizeof(struct file_build_id), sizeof(uint64_t));
	return host;
}

void host_destroy(struct recorded_host *host)
{
	table_deinit(&host->build_ids.table);
	vec_free(&host->blocks);
	free(host->name);
	free(host->release);
	free(host->architecture);
	free(host);
}

void host_read_name(struct recorded_host *host, struct reader *feature)
{
	free(host->name);
	host->name = xstrdup(read_feature_string(feature));
}

void host_read_release(struct recorded_host *host, struct reader *feature)
{
	free(host->release);
	host->release = xstrdup(read_feature_string(feature));
}

void host_read_architecture(struct recorded_host *host, struct reader *feature)
{
	free(host->architecture);
	host->architecture = xstrdup(read_feature_string(feature));
	host->arch = arch_from_name(host->architecture);
}

void host_read_clock(struct recorded_host *host, struct reader *feature)
{
	uint32_t version = read_u32(feature);

	read_bytes(feature, sizeof(uint32_t)); /* which clock the samples use */

	uint64_t wall_ns = read_u64(feature);

	host->clock_offset_ns = wall_ns - read_u64(feature);
	host->has_clock = version == CLOCK_DATA_VERSION && !feature->overrun;
}

static struct cpulist read_cpulist(struct reader *feature)
{
	struct cpulist list;

	return cpulist_parse(&list, read_feature_string(feature)) ? list : (struct cpulist){};
}

/* The first CPU of the list that is not below `cpu`, or MAX_CPUS. */
static uint32_t next_cpu(const struct cpulist *list, uint32_t cpu)
{
	while (cpu < MAX_CPUS && !cpulist_has(list, cpu))
		cpu = list->words[cpu / 64] ? cpu + 1 : (cpu | 63) + 1;
	return cpu;
}

/* A list of the CPUs of each socket, then one of those of each core. */
void host_read_cpu_topology(struct recorded_host *host, struct reader *feature)
{
	for (uint32_t sockets = read_u32(feature); sockets && !feature->overrun; sockets--)
		read_feature_string(feature);

	uint32_t cores = read_u32(feature);

	for (uint32_t core = 1; core <= MIN(cores, MAX_CPUS) && !feature->overrun; core++) {
		struct cpulist list = read_cpulist(feature);

		for (uint32_t cpu = 0; (cpu = next_cpu(&list, cpu)) < MAX_CPUS; cpu++)
			host->core_of[cpu] = core;
	}
}

void host_read_numa_topology(struct recorded_host *host, struct reader *feature)
{
	uint32_t count = read_u32(feature);

	for (uint32_t i = 0; i < MIN(count, MAX_NODES) && !feature->overrun; i++) {
		uint32_t node = read_u32(feature);

		read_array(feature, 2, sizeof(uint64_t)); /* its total and free memory */

		struct cpulist list = read_cpulist(feature);

		for (uint32_t cpu = 0; node < MAX_NODES && (cpu = next_cpu(&list, cpu)) < MAX_CPUS;
		     cpu++) {
			host->node_of[cpu] = node;
			host->cpus.words[cpu / 64] |= 1ULL << cpu % 64;
		}
	}
}

static void add_block(struct recorded_host *host, uint32_t node, uint64_t block)
{
	struct node_blocks *runs = host->blocks.items;
	size_t last = host->blocks.count - 1;

	if (host->blocks.count && runs[last].node == node && runs[last].end == block)
		runs[last].end++;
	else if (host->blocks.count < MAX_BLOCK_RUNS)
		vec_push(&host->blocks, (struct node_blocks){ block, block + 1, node });
}

static int by_first_block(const void *left, const void *right)
{
	const struct node_blocks *a = left, *b = right;

	return COMPARE(a->first, b->first);
}

/* For each node, a bitmap of the blocks that it holds. */
void host_read_memory_topology(struct recorded_host *host, struct reader *feature)
{
	if (read_u64(feature) != MEMORY_TOPOLOGY_VERSION || host->block_size)
		return;
	host->block_size = read_u64(feature);
	for (uint64_t nodes = read_u64(feature); nodes && !feature->overrun; nodes--) {
		uint64_t node = read_u64(feature);

		read_u64(feature); /* the number of bits, which the bitmap repeats */

		uint64_t bits = read_u64(feature);

		for (uint64_t base = 0; base < bits && !feature->overrun; base += 64)
			for (uint64_t word = read_u64(feature); word; word &= word - 1)
				add_block(host, MIN(node, NODE_UNKNOWN),
					  base + __builtin_ctzll(word));
	}
	vec_sort(&host->blocks, by_first_block);
}

static int locate_block(const void *key, const void *item)
{
	const struct node_blocks *blocks = item;
	uint64_t block = *(const uint64_t *)key;

	return block < blocks->first ? -1 : block >= blocks->end;
}

uint32_t host_node_of_memory(const struct recorded_host *host, uint64_t physical)
{
	if (!host->block_size || !host->blocks.count)
		return NODE_UNKNOWN;

	uint64_t block = physical / host->block_size;
	const struct node_blocks *found = bsearch(&block, host->blocks.items, host->blocks.count,
						  sizeof(*found), locate_block);

	return found ? found->node : NODE_UNKNOWN;
}

/* Without a size, perf padded the shorter kinds of id with zeros. */
static uint8_t unpadded_size(const uint8_t *bytes)
{
	static const uint8_t zeros[BUILD_ID_BYTES];

	for (uint8_t size = 8; size < BUILD_ID_BYTES; size *= 2)
		if (!memcmp(bytes + size, zeros, BUILD_ID_BYTES - size))
			return size;
	return BUILD_ID_BYTES;
}

void host_add_build_id(struct recorded_host *host, const struct record *record)
{
	unsigned int mode = record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct reader body = record->body;

	read_bytes(&body, sizeof(uint32_t)); /* the pid of a virtual machine */

	const uint8_t *bytes = read_bytes(&body, BUILD_ID_BYTES);
	uint8_t size = read_u32(&body);
	const char *path = read_string(&body);

	if (!bytes || body.overrun || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
	    mode == PERF_RECORD_MISC_GUEST_USER)
		return;

	struct file_build_id *id =
		table_get(&host->build_ids, .path_hash = hash_bytes(path, strlen(path)));

	id->size = record->header.misc & MISC_BUILD_ID_SIZE ? MIN(size, BUILD_ID_BYTES)
							    : unpadded_size(bytes);
	memcpy(id->bytes, bytes, BUILD_ID_BYTES);
}

void host_read_build_ids(struct recorded_host *host, struct reader *feature)
{
	struct record record;

	while (record_peek(*feature, &record) == RECORD_WHOLE) {
		host_add_build_id(host, &record);
		read_bytes(feature, record.header.size);
	}
	feature->overrun = feature->left;
}

const struct file_build_id *host_build_id(const struct recorded_host *host, const char *path)
{
	uint64_t hash = hash_bytes(path, strlen(path));
	uint32_t row = table_find(&host->build_ids.table, &hash);

	return row ? &host->build_ids.rows[row] : NULL;
}
