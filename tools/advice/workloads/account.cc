// A class with a base, functions and private members, of which each thread uses its own.
// Fix: split-struct
#define HAS_SETUP
#include <atomic>
#include <string>

#include "workload.h"

namespace bank
{
struct Ledger {
	virtual ~Ledger() = default;
};

class Account : public Ledger
{
	std::atomic<long> credits;
	std::atomic<long> debits;
	std::string owner;

      public:
	void credit()
	{
		credits++;
	}
	void debit()
	{
		debits++;
	}
};
} // namespace bank

bank::Account *account LINE_START;

static void setup()
{
	account = new bank::Account();
	/* The counters must not lie on either side of a line's start. */
	for (int size = 24; size < 200 && (uintptr_t)account % 64 == 48; size += 16) {
		void *volatile spacer = malloc(size);

		account = spacer ? new bank::Account() : account;
	}
}

static void step(int id)
{
	if (id)
		account->debit();
	else
		account->credit();
}
