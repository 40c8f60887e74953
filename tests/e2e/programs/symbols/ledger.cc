// Two threads that each count in their own field, of a global and of an object on the heap.
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>

struct alignas(64) ledger {
	std::atomic<long> credits, debits;
};

ledger totals;

__attribute__((noinline)) void credit(ledger *account)
{
	account->credits++;
	totals.credits++;
}

__attribute__((noinline)) void debit(ledger *account)
{
	account->debits += 2;
	totals.debits += 2;
}

int main(int argc, char **argv)
{
	auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(atoi(argv[1]));
	auto *account = new ledger();
	auto repeat = [=](void (*step)(ledger *)) {
		while (std::chrono::steady_clock::now() < end)
			for (int i = 0; i < 10000; i++)
				step(account);
	};
	std::thread other(repeat, credit);

	repeat(debit);
	other.join();
}
