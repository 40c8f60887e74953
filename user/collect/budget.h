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
	bool on;
};

/* `busy_share` is what sampling takes from a busy CPU while it is on. */
void budget_init(struct budget *budget, double percent, double busy_share);

/* Books the time that has passed and what it cost the worst hit CPU. Says whether to sample now. */
bool budget_spend(struct budget *budget, uint64_t elapsed_ns, double cost_ns);

/* What a timer interrupt takes from a thread, measured on the calling one in about 20 ms. */
uint64_t measure_interrupt_ns(void);

/* The CPU time that this process has used, with the workers that it has waited for. */
uint64_t own_cpu_ns(void);
