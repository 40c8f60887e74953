// C++'s ways to lay data out and to reach it. probe.h explains the output.
#include <array>
#include <atomic>
#include <memory>
#include <mutex>

#include "probe.h"

namespace app
{
struct Empty {
};

struct Counted {
	std::atomic<int> refs;
};

struct Timed {
	long started;
};

class Session : public Empty, public Counted, public Timed
{
      public:
	std::atomic<long> hits;
	std::mutex lock;
	static long created;

	OPAQUE void hit()
	{
		hits.fetch_add(1, std::memory_order_relaxed);
	}
};

template <typename T> struct Slots {
	std::array<T, 4> values;
};

long Session::created;
Session session;
Slots<std::atomic<short>> slots;
std::unique_ptr<Session> owned;
Slots<int> *remote;
} // namespace app

volatile int one = 1;

int main()
{
	using namespace app;

	owned.reset(static_cast<Session *>(trap_page()));
	remote = static_cast<Slots<int> *>(trap_page());

	GLOBAL(session.refs, "app::session.refs");
	GLOBAL(session.started, "app::session.started");
	GLOBAL(session.hits, "app::session.hits");
	expect_global(&session.lock, 4, "app::session.lock");
	GLOBAL(Session::created, "app::Session::created");
	GLOBAL(slots.values[2], "app::slots.values[2]");
	expect_access([] { owned->hit(); }, "(app::Session).hits");
	expect_access([] { owned->started++; }, "(app::Session).started");
#ifdef __OPTIMIZE__ // else the library's functions are called, and know only their own types
	expect_access([] { owned->refs++; }, "(app::Session).refs");
	expect_access([] { remote->values[one]++; }, "(app::Slots<int>).values[]");
#endif
	wait_to_be_examined();
	return !owned.release(); // the page is not for delete
}
