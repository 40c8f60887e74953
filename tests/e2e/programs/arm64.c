/* For test_arm64_files.py, which makes up samples of this. It is never run. */
struct stats {
	char name[24];
	long hits, misses;
	struct stats *next;
};

struct pair {
	struct stats *left, *right;
};

struct {
	long sent, received;
} traffic __attribute__((aligned(64)));

void *elsewhere(void);

void send_one(void)
{
	__atomic_fetch_add(&traffic.sent, 1, __ATOMIC_SEQ_CST);
}

void count_hit(struct stats *table, int slot)
{
	__atomic_fetch_add(&table[slot].hits, 1, __ATOMIC_SEQ_CST); /* the atomic */
}

__attribute__((noinline)) void count_miss(const struct pair *pair)
{
	struct pair copy = *pair;

	elsewhere();
	copy.left->next->misses = (long)copy.right;
}

void outer(const struct pair *pair)
{
	count_miss(pair);
	elsewhere();
}
