#include "collect/budget.h"

#include "base/alloc.h"
#include "base/clock.h"

#define BURST_NS (300 * NS_PER_MS)
/* A costly report is paid off in at most this long, so that sampling always resumes. */
#define LONGEST_DEBT_NS (60 * NS_PER_S)

void budget_init(struct budget *budget, double percent, double busy_share)
{
	double share = percent / 100, burst_cost = BURST_NS * MAX(busy_share - share, share);

	/* The first burst is an advance, so that a short run sees something. */
	*budget = (struct budget){
		.share = share, .burst_cost = burst_cost, .credit = burst_cost, .on = true
	};
}

void budget_charge(struct budget *budget, double cost_ns)
{
	budget->credit -= cost_ns;
}

bool budget_spend(struct budget *budget, uint64_t elapsed_ns, double cost_ns)
{
	double credit = budget->credit + budget->share * elapsed_ns;
	double least = MIN(credit, -budget->share * LONGEST_DEBT_NS);

	budget->owed += cost_ns;
	budget->burst_ns = budget->on ? budget->burst_ns + elapsed_ns : 0;
	/* Decoding new code comes at the start of a burst, and would end it before it saw much. */
	if (!budget->on || credit < 0 || budget->burst_ns >= BURST_NS)
		credit -= take_or(budget->owed, 0);
	budget->credit = MAX(MIN(credit, budget->burst_cost), least);
	budget->on = budget->credit >= (budget->on ? 0 : budget->burst_cost);
	return budget->on;
}
