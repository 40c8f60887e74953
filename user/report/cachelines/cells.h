/* The text of the cells that sum up several values. The caller frees each. */
#pragma once

#include "report/cachelines/properties.h"

/* "4,7", "4,7 +3"; for names, the busiest alone: "malloc +2". */
char *describe_property(const struct report_entry *entry, property_function *property,
			spell_function *spell, bool is_name);

/* "[heap]", a path, or "[bss] of libfoo.so". */
char *describe_mapping(const struct profile *profile, const struct line *line);

/* For a line "counters (struct counters)", or its mapping; for an access "counters.errors". */
char *describe_data(const struct report_entry *entry);

/* The same, but a line without a name is "data used by serve". */
char *describe_data_cell(const struct report_entry *entry);

/* What a sentence calls a finding: "counters", or "data used by serve in [heap]". Long ones are
 * cut. */
char *describe_title(const struct report_entry *entry);

/* What follows a finding's name: ", about 250 lines", ", and 3 more lines like it" or "". */
char *describe_extent(const struct finding *finding);
char *describe_brief_extent(const struct finding *finding); /* for a table: ", +3 like it" */

/* "0x8"; for an access of a group, also "0x8,0x28" or "various". */
char *describe_offset(const struct report_entry *entry);

/* "12% (8 to 17%)", or "unknown". */
char *describe_cost_cell(const struct report_entry *entry);

/* Stands where a share of 0.0% would pass for harmless. */
#define UNSAMPLED "unsampled"

char *describe_tids(const struct report_entry *entry); /* "4101,4102", "4101 +63" */
char *
describe_thread_count(const struct report_entry *entry); /* "2"; "2+" if some are not listed */
char *describe_cpus(const struct report_entry *entry);	 /* "0-3,8" */

/* "0,1"; with -N "0{2 cpus, 40.0% HITM, 50.0% stores}"; with -NN "0{0-3} 1{8}". */
char *describe_nodes(const struct report_entry *entry);
