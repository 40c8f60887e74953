#include "symbols/data/records.h"

uint32_t add_record(struct profile *profile, struct type *type)
{
	bool (*spell)(struct type *, struct spelled_record *) = take(type->spell);
	struct spelled_record record = {};

	if (spell && type_is_own(type) && spell(type_complete(type), &record)) {
		vec_for_each(member, &record.members) {
			member->row.name = profile_string(profile, member->name);
			member->row.declaration = profile_string(profile, member->declaration);
			member->row.previous = record.row.last;
			record.row.last = table_intern(&profile->members.table, &member->row);
		}
		record.row.name = profile_string(profile, record.name);
		record.row.file = profile_string(profile, type->declared.file);
		type->record = table_intern(&profile->records.table, &record.row);
	}
	vec_free(&record.members);
	return type->record;
}
