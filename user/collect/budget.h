/*
 * Keeps sampling within --max-overhead. A verdict needs samples that are close in time, so the rate
 * stays, and sampling comes in bursts that the budget has saved up for.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct budget {
	double share;	   /* of each CPU */
	double burst_cost; /* in nanoseconds, like the rest */
	double credit;
	double owed; /* for our own work in a burst that has just begun */
	uint64_t burst_ns;
	bool on;
};

/* `busy_share` is what sampling takes from a busy CPU while it is on. */
void budget_init(struct budget *budget, double percent, double busy_share);

/* Books what sampling took from the target. However much that is, it is paid off in full. */
void budget_charge(struct budget *budget, double cost_ns);

/* Books the time that has passed and our own work in it. Says whether to sample now. */
bool budget_spend(struct budget *budget, uint64_t elapsed_ns, double cost_ns);
