/* False sharing in global variables. */
#include <emmintrin.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "harness.h"

/* Per-thread counters, which a monitor adds up a thousand times a second. */
static struct worker_stats {
	APART atomic_ulong requests;
	atomic_ulong bytes;
} stats[2] ALIGNED;

static void setup_monitor(void)
{
	FIELD("stats[#](worker_stats)", stats, 2, requests);
	FIELD("stats[#](worker_stats)", stats, 2, bytes);
}

static void step_monitor(int id)
{
	if (id == 2) {
		KEEP(stats[0].requests + stats[1].requests + stats[0].bytes + stats[1].bytes);
		usleep(1000);
		return;
	}
	stats[id].requests++;
	stats[id].bytes += next_random() % 1500;
}

/* A gauge for each of 64 threads. */
static atomic_uchar in_flight[64 * SPACING(char)] ALIGNED;

static void setup_crowd(void)
{
	describe("in_flight[/1]", in_flight, sizeof(in_flight), 1, 0);
}

static void step_crowd(int id)
{
	in_flight[id * SPACING(char)]++;
	KEEP(next_random());
	in_flight[id * SPACING(char)]--;
}

/* One thread receives and one transmits, with no atomics. */
static struct device {
	uint64_t rx_packets, rx_bytes;
	APART uint64_t tx_packets;
	uint64_t tx_bytes;
} device ALIGNED;

static void setup_device(void)
{
	FIELD("device(device)", &device, 1, rx_packets);
	FIELD("device(device)", &device, 1, rx_bytes);
	FIELD("device(device)", &device, 1, tx_packets);
	FIELD("device(device)", &device, 1, tx_bytes);
}

static void step_device(int id)
{
	uint32_t length = 64 + next_random() % 1400;

	if (id) {
		device.tx_packets++;
		device.tx_bytes += length;
	} else {
		device.rx_packets++;
		device.rx_bytes += length;
	}
}

/* One writer, beside the parameters that every lookup reads. */
static struct router {
	uint32_t seed, mask;
	uint16_t *routes;
	APART atomic_ulong ticks;
} router ALIGNED;

static void setup_bystanders(void)
{
	router.seed = next_random();
	router.mask = 1023;
	router.routes = allocate(1024 * sizeof(*router.routes));
	FIELD("router(router)", &router, 1, seed);
	FIELD("router(router)", &router, 1, mask);
	FIELD("router(router)", &router, 1, routes);
	FIELD("router(router)", &router, 1, ticks);
}

static void step_bystanders(int id)
{
	if (id)
		KEEP(router.routes[(next_random() ^ router.seed) & router.mask]);
	else
		router.ticks++;
}

/* Two unrelated variables that the linker puts side by side. */
static APART atomic_ulong next_order_id;
static APART atomic_ulong log_sequence;

static void setup_variables(void)
{
	describe("next_order_id", &next_order_id, sizeof(next_order_id), 1, 0);
	describe("log_sequence", &log_sequence, sizeof(log_sequence), 1, 0);
}

static void step_variables(int id)
{
	KEEP(id ? next_order_id++ : log_sequence++);
}

/* A byte for each thread, set while it is in a read-side section. */
static atomic_bool active[2 * SPACING(bool)] ALIGNED;

static void setup_flags(void)
{
	describe("active[/1]", active, sizeof(active), 1, 0);
}

static void step_flags(int id)
{
	active[id * SPACING(bool)] = true;
	KEEP(next_random());
	atomic_store_explicit(&active[id * SPACING(bool)], false, memory_order_release);
}

/* A histogram with a column for each thread: no one line is hot. */
#define BUCKETS 512
static atomic_uint histogram[BUCKETS][2 * SPACING(int)] ALIGNED;

static void setup_histogram(void)
{
	describe("histogram[#][/4]", histogram, sizeof(histogram[0]), BUCKETS,
		 sizeof(histogram[0]));
}

static void step_histogram(int id)
{
	histogram[next_random() % BUCKETS][id * SPACING(int)]++;
}

/* Packed records: the checksum of the first straddles two lines. */
static struct __attribute__((packed)) APART record {
	uint64_t sequence;
	char key[52];
	uint64_t checksum;
} records[2] ALIGNED;

static void setup_packed(void)
{
	FIELD("records[#](record)", records, 2, sequence);
	FIELD("records[#](record)", records, 2, checksum);
}

static void step_packed(int id)
{
	records[id].checksum = records[id].checksum * 31 + records[id].sequence++;
}

/* Vector stores: a bounding box for each thread. */
static struct box {
	APART float low[4];
	float high[4];
} bounds[2] ALIGNED;

static void setup_vector(void)
{
	FIELD("bounds[#](box)", bounds, 2, low, "[/4]");
	FIELD("bounds[#](box)", bounds, 2, high, "[/4]");
}

static void step_vector(int id)
{
	__m128 point = _mm_set1_ps(next_random());

	_mm_store_ps(bounds[id].low, _mm_min_ps(_mm_load_ps(bounds[id].low), point));
	_mm_store_ps(bounds[id].high, _mm_max_ps(_mm_load_ps(bounds[id].high), point));
}

/* String stores, by libc and by `rep stosb`: each thread says what it is doing. */
static struct activity {
	APART char text[32];
} activity[2] ALIGNED;

static void setup_strings(void)
{
	FIELD("activity[#](activity)", activity, 2, text, "[/1]");
}

static void step_strcpy(int id)
{
	static const char *const states[] ALIGNED = { "reading the request", "waiting for the disk",
						      "sending the reply", "idle in transaction" };
	const char *state = states[next_random() % 4];

	memcpy(activity[id].text, state, strlen(state) + 1);
}

static void step_stos(int id)
{
	size_t size = sizeof(activity[id].text);
	char *text = activity[id].text;

	__asm__ volatile("rep stosb" : "+D"(text), "+c"(size) : "a"(' ') : "memory");
	KEEP(activity[id].text[next_random() % 32]);
}

const struct workload workloads[] = {
	{ "monitor", setup_monitor, step_monitor, 3, false },
	{ "crowd", setup_crowd, step_crowd, 64, false },
	{ "device", setup_device, step_device, 2, false },
	{ "bystanders", setup_bystanders, step_bystanders, 2, false },
	{ "variables", setup_variables, step_variables, 2, false },
	{ "flags", setup_flags, step_flags, 2, false },
	{ "histogram", setup_histogram, step_histogram, 2, false },
	{ "packed", setup_packed, step_packed, 2, false },
	{ "vector", setup_vector, step_vector, 2, false },
	{ "strcpy", setup_strings, step_strcpy, 2, false },
	{ "stos", setup_strings, step_stos, 2, false },
	{ 0 },
};
