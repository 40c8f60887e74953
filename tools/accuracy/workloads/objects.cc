/* Sharing behind C++ classes and the standard library. */
#include <array>
#include <atomic>
#include <cstring>
#include <memory>
#include <mutex>
#include <random>

#include "harness.h"

namespace app
{

/* A global whose counters come from two base classes. */
struct ReadMetrics {
	APART std::atomic<uint64_t> reads;
};

struct WriteMetrics {
	APART std::atomic<uint64_t> writes;
};

struct ALIGNED Store : ReadMetrics, WriteMetrics {
} store;

void setup_bases()
{
	FIELD("store(Store|ReadMetrics)", &store, 1, reads);
	FIELD("store(Store|WriteMetrics)", &store, 1, writes);
}

void step_bases(int id)
{
	(id ? store.reads : store.writes).fetch_add(1, std::memory_order_relaxed);
}

/* Workers side by side on the heap, each with its own generator. */
struct Worker {
	APART std::minstd_rand engine;
	std::atomic<uint64_t> hits{ 0 };

	void throw_dart()
	{
		uint64_t x = engine() % 1000, y = engine() % 1000;

		if (x * x + y * y < 1000000)
			hits++;
	}
};

struct ALIGNED Pool {
	Worker workers[2];
};

std::unique_ptr<Pool> pool;

void setup_workers()
{
	pool = std::make_unique<Pool>();
	FIELD("(Pool).workers[#](Worker)", pool->workers, 2, engine,
	      "(linear_congruential_engine|minstd_rand).*");
	FIELD("(Pool).workers[#](Worker)", pool->workers, 2, hits);
}

void step_workers(int id)
{
	pool->workers[id].throw_dart();
}

/* A queue's two ends, each with its own cursor; the backlog is too long for them to meet. */
template <typename Index> struct ALIGNED Cursors {
	APART std::atomic<Index> head{ 0 };
	APART std::atomic<Index> tail{ 0 };

	Index claim_read()
	{
		return head.fetch_add(1, std::memory_order_acquire);
	}

	Index claim_write()
	{
		return tail.fetch_add(1, std::memory_order_release);
	}
};

std::unique_ptr<Cursors<uint32_t>> cursors;

void setup_tickets()
{
	cursors = std::make_unique<Cursors<uint32_t>>();
	FIELD("(Cursors)", cursors.get(), 1, head);
	FIELD("(Cursors)", cursors.get(), 1, tail);
}

void step_tickets(int id)
{
	KEEP(id ? cursors->claim_read() : cursors->claim_write());
}

/* A sharded cache, with a shard for each thread or one for both. */
struct Shard {
	APART std::mutex lock;
	uint64_t size = 0;

	void insert()
	{
		std::lock_guard<std::mutex> guard(lock);

		size++;
	}
};

ALIGNED Shard shards[2];

void setup_shards()
{
	FIELD("shards[#](Shard)", shards, 2, lock, MUTEX_INSIDES);
	FIELD("shards[#](Shard)", shards, 2, size);
}

void step_shards(int id)
{
	shards[id].insert();
}

void step_mutex(int id)
{
	shards[SHARD(id)].insert();
}

/* Every request copies a shared_ptr to the settings. */
struct ALIGNED Settings {
	int timeout = 30;
};

ALIGNED std::array<std::shared_ptr<Settings>, 2> settings;

void setup_shared_ptr()
{
	for (auto &pointer : settings) {
		/* As libstdc++ lays out a shared_ptr and its control block. */
		struct {
			void *object;
			struct {
				void *vtable;
				int _M_use_count, _M_weak_count;
			} * block;
		} layout;

		pointer = std::make_shared<Settings>();
		std::memcpy(&layout, static_cast<void *>(&pointer), sizeof(layout));
		FIELD("(_Sp_counted_base|_Sp_counted_ptr_inplace)", layout.block, 1, _M_use_count);
		FIELD("(_Sp_counted_base|_Sp_counted_ptr_inplace)", layout.block, 1, _M_weak_count);
	}
}

void step_shared_ptr(int id)
{
	std::shared_ptr<Settings> current = settings[SHARD(id)];

	KEEP(current->timeout);
}

/* Each thread claims a slot in a registry once, and keeps it in a thread_local. */
struct Slot {
	APART std::atomic<uint64_t> events;
};

ALIGNED Slot registry[2];

void setup_registry()
{
	FIELD("registry[#](Slot)", registry, 2, events);
}

void step_registry(int)
{
	static std::atomic<int> claimed;
	thread_local Slot &slot = registry[claimed++];

	slot.events++;
}

} // namespace app

const workload workloads[] = {
	{ "bases", app::setup_bases, app::step_bases, 2, false },
	{ "workers", app::setup_workers, app::step_workers, 2, false },
	{ "tickets", app::setup_tickets, app::step_tickets, 2, false },
	{ "shards", app::setup_shards, app::step_shards, 2, false },
	{ "mutex", app::setup_shards, app::step_mutex, 2, false },
	{ "shared-ptr", app::setup_shared_ptr, app::step_shared_ptr, 2, false },
	{ "registry", app::setup_registry, app::step_registry, 2, false },
	{},
};
