/*
 * With many runnable threads on each CPU, an ordinary share of a CPU is too little to start in good
 * time or to serve BPF's queues. So the loader raises its weight until it has the share that it
 * would have beside one busy thread, and no more. That needs CAP_SYS_NICE.
 */
#pragma once

#include <stdbool.h>

struct priority {
	bool managed; /* the caller chose no priority of its own for us */
	int nice, cpu_count;
};

/* Call it after the command has been forked, which must not inherit the change. */
void priority_init(struct priority *priority);

void priority_follow_load(struct priority *priority);
