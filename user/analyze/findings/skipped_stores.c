/*
 * A store after a loop is probed for each thread that is sampled in the loop. But a compiler may
 * turn `if (writer) store` into such a loop, which the other threads never leave.
 */
#include "analyze/findings/skipped_stores.h"

/* A store with this many samples would have had one in any thread that runs it often. */
#define PROOF_SAMPLES 20

struct store {
	uint32_t task; /* 0 for the sum of all */
	uint32_t line, code, offset;
	/* End of key. */
	uint64_t samples, probes, changes;
};

typedef TABLE(struct store) store_table;

static struct store *store_of(store_table *stores, const struct access *access, uint32_t task)
{
	return table_get(stores, .task = task, access->line, access->code, access->offset);
}

static bool is_skipped(store_table *stores, const struct access *row)
{
	if (!row->seen[SEEN_NEARBY] || store_of(stores, row, row->task)->samples)
		return false;

	const struct store *all = store_of(stores, row, 0);

	/* Its bytes held still whenever a thread that does run it was interrupted there. */
	return all->samples >= PROOF_SAMPLES && all->probes >= PROOF_SAMPLES && !all->changes;
}

bool drop_skipped_stores(struct finding *finding)
{
	size_t count = finding->accesses.count;
	store_table stores;

	if (finding->kind != FINDING_LINE || !finding->seen[SEEN_NEARBY])
		return false;
	table_init(&stores.table, sizeof(struct store), offsetof(struct store, samples));
	vec_for_each(placed, &finding->accesses) {
		const struct access *row = placed->row;

		if (!row->seen[SEEN_SAMPLES])
			continue;
		store_of(&stores, row, row->task)->samples++;

		struct store *all = store_of(&stores, row, 0);

		all->samples += row->seen[SEEN_SAMPLES];
		all->probes += row->seen[SEEN_PROBES];
		all->changes += row->seen[SEEN_OWN_WRITES];
	}
	finding->accesses.count = 0;
	for (size_t i = 0; i < count; i++)
		if (!is_skipped(&stores, finding->accesses.items[i].row))
			finding->accesses.items[finding->accesses.count++] =
				finding->accesses.items[i];
	table_deinit(&stores.table);
	return finding->accesses.count < count;
}
