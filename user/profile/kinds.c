#include "profile/kinds.h"

#include "profile/schema.h"

void profile_correct_kinds(struct profile *profile)
{
	if (!(profile->info.contents & CONTENT_MEM_CLASSES))
		return;

	/* The kind is part of the key, so the table is built anew. */
	cleanup(table_deinit) struct table reported = profile->accesses.table;

	table_init(&profile->accesses.table, reported.row_size, reported.key_size);
	table_for_each(id, &reported) {
		struct access *access = table_row(&reported, id);

		if (access->mem_class && access->kind != ACCESS_RMW)
			access->kind = profile->codes.rows[access->code].write_kind ?: access->kind;
		section_add(&accesses_section, profile, access);
	}
}
