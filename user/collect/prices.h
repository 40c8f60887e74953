/* What sampling takes from a target outside BPF, as timed on this host. */
#pragma once

struct prices {
	double interrupt_ns;
	/* What the events add to each context switch of a sampled thread or cgroup. */
	double sampling_switch_ns; /* its timer must be stopped and started */
	double resting_switch_ns;  /* between two bursts */
};

/* Times them on threads of our own, in about 40 ms. Reports its own failure. */
int prices_measure(struct prices *prices);
