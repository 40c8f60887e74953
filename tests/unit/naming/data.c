/* C's ways to lay data out and to reach it. probe.h explains the output. */
#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>

#include "probe.h"

#define CASE(name) OPAQUE static void name(void)
/* Not static, so that the compiler cannot see what is passed. */
#define SHARED(type, declarator) \
	type declarator;         \
	OPAQUE type declarator

struct stats {
	long hits, misses;
};

struct shard {
	int id;
	struct stats stats;
	_Atomic long refs;
	pthread_mutex_t lock;
};

struct bits {
	unsigned int ready : 1, closing : 1;
	unsigned int : 0;
	unsigned int epoch : 16;
};

struct variant {
	union {
		long whole;
		int half;
	} sized;
	union {
		long count;
		double mean;
	} either;
	union {
		struct stats stats;
		char pad[64];
	} padded;
	struct {
		long inner;
	};
};

struct aligned {
	long given, taken;
} __attribute__((aligned(64)));

typedef struct {
	long head, tail;
} Ring;

struct slot {
	long state;
	union {
		struct stats stats;
		Ring ring;
	} as;
};

struct table {
	long size;
	long slots[8];
	long spares[8];
	struct stats rows[];
};

struct node {
	struct node *next;
	long visits;
};

struct server {
	long port;
	struct shard *shards;
	long *counts;
};

struct shard shards[4];
struct bits bits;
struct variant variant;
short grid[3][5];
struct server server;
struct node first;
struct stats *sessions[2];
void *volatile anything;
volatile int one = 1;

static inline __attribute__((always_inline)) void bump(volatile long *counter)
{
	__atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
}

SHARED(void, by_parameter(struct stats *stats))
{
	bump(&stats->misses);
}

SHARED(void, by_typedef(Ring *ring))
{
	ring->tail++;
}

SHARED(void, by_slot(struct slot *slot))
{
	bump(&slot->state);
}

SHARED(void, by_bare_pointer(long *counter))
{
	bump(counter);
}

SHARED(void, by_member_index(struct table *table, int i))
{
	bump(&table->spares[i]);
}

SHARED(void, by_flexible_index(struct table *table, int i))
{
	bump(&table->rows[i].misses);
}

SHARED(void, by_cast(void *data, int kind))
{
	if (kind != 1) {
		struct node *node = data;

		node->visits += node->next->visits;
	} else {
		((volatile long *)data)[1] ^= kind;
	}
}

SHARED(void, past_the_header(struct stats *header))
{
	bump((long *)(header + 1));
}

SHARED(void, by_choice(struct aligned *aligned, int id))
{
	bump(id ? &aligned->taken : &aligned->given);
}

SHARED(struct shard *, find_shard(void))
{
	return anything;
}

CASE(parameter)
{
	by_parameter(anything);
}

CASE(named_by_typedef)
{
	by_typedef(anything);
}

CASE(beside_a_union)
{
	by_slot(anything);
}

CASE(bare_pointer)
{
	by_bare_pointer(anything);
}

CASE(member_index)
{
	by_member_index(anything, one);
}

CASE(flexible_index)
{
	by_flexible_index(anything, one);
}

CASE(other_branch)
{
	by_cast(anything, one);
}

CASE(either_field)
{
	by_choice(anything, one);
}

CASE(payload)
{
	past_the_header(anything);
}

CASE(global_pointers)
{
	bump(&sessions[one]->misses);
}

CASE(indexed_objects)
{
	bump(&server.shards[one].stats.misses);
}

CASE(indexed_scalars)
{
	bump(&server.counts[one]);
}

CASE(atomic_member)
{
	atomic_fetch_add(&server.shards->refs, 1);
}

CASE(returned)
{
	bump(&find_shard()->stats.hits);
}

CASE(stepping_loop)
{
	int count = one + 3;
	struct shard *all = server.shards;

	for (int i = 0; i < count; i++)
		bump(&all[i].stats.misses);
}

CASE(list_walk)
{
	for (struct node *node = &first; node; node = node->next)
		bump(&node->visits);
}

CASE(across_a_call)
{
	long *counter = &server.shards->stats.misses;

	for (int i = 0; i < one; i++) {
		trap_page();
		bump(counter);
	}
}

OPAQUE static void globals(void)
{
	static struct stats inside;

	GLOBAL(shards[3].stats.hits, "shards[3].stats.hits");
	GLOBAL(shards[1].refs, "shards[1].refs");
	expect_global((char *)&shards[2].lock + 8, 4, "shards[2].lock");
	expect_global((char *)&shards[0] + 4, 4, "-");
	GLOBAL(grid[2][3], "grid[2][3]");
	expect_global(&bits, 1, "bits.{ready,closing}");
	expect_global((char *)&bits + 4, 2, "bits.epoch");
	GLOBAL(variant.sized.half, "variant.sized.half");
	GLOBAL(variant.sized.whole, "variant.sized.whole");
	GLOBAL(variant.either.mean, "variant.either");
	GLOBAL(variant.padded.stats.misses, "variant.padded.stats.misses");
	GLOBAL(variant.inner, "variant.inner");
	GLOBAL(inside.misses, "globals::inside.misses");
}

int main(void)
{
	anything = sessions[1] = trap_page();
	server.shards = trap_page();
	server.counts = trap_page();
	first.next = trap_page();

	globals();
	expect_access(parameter, "(struct stats).misses");
	expect_access(named_by_typedef, "(Ring).tail");
	expect_access(member_index, "(struct table).spares[]");
	expect_access(flexible_index, "(struct table).rows[].misses");
	expect_access(global_pointers, "(struct stats).misses");
	expect_access(indexed_objects, "(struct shard).stats.misses");
	expect_access(indexed_scalars, "server.counts[]");
	expect_access(atomic_member, "(struct shard).refs");
	expect_access(returned, "(struct shard).stats.hits");
	expect_access(stepping_loop, "(struct shard).stats.misses");
	expect_access(list_walk, "(struct node).visits");
	expect_access(across_a_call, "(struct shard).stats.misses");
	expect_access(either_field, "(struct aligned).taken");
	expect_access(beside_a_union, "(struct slot).state");
	expect_access(bare_pointer, "-");
	expect_access(other_branch, "-");
	expect_access(payload, "-");
	wait_to_be_examined();
	return 0;
}
