/* The columns of each table of a profile. */
#include "profile/profile.h"
#include "profile/schema.h"

/* ROW is the type of the row. */
#define COLUMN_OF(member, bytes, how, target)                                       \
	{                                                                           \
		.name = #member, .offset = offsetof(ROW, member), .width = (bytes), \
		.count = sizeof(((ROW *)0)->member) / (bytes), .rule = RULE_##how,  \
		.refers_to = (target)                                               \
	}
#define NUMBER(member, how) COLUMN_OF(member, sizeof(((ROW *)0)->member), how, NULL)
#define COUNTERS(member) COLUMN_OF(member, sizeof(uint64_t), SUM, NULL)
#define REFERENCE(member, how, target) COLUMN_OF(member, sizeof(uint32_t), how, #target)
#define STRING(member, how) REFERENCE(member, how, strings)
#define SECTION(table, ...) SECTION_SAVED_AS(#table, table, __VA_ARGS__)
#define SECTION_SAVED_AS(saved, table, ...)                            \
	const struct section table##_section = {                       \
		.name = saved,                                         \
		.table_offset = offsetof(struct profile, table),       \
		.row_size = sizeof(ROW),                               \
		.columns = (const struct column[]){ __VA_ARGS__, {} }, \
	}

#define ROW struct profile_info
const struct section info_section = {
	.name = "info",
	.row_size = sizeof(ROW),
	.columns =
		(const struct column[]){
			STRING(host, FIRST),
			STRING(engine, FIRST),
			STRING(reason, FIRST),
			STRING(architecture, FIRST),
			NUMBER(contents, OR),
			NUMBER(start_ns, LEAST),
			NUMBER(duration_ns, SUM),
			NUMBER(sampled_ns, SUM),
			NUMBER(period_ns, FIRST),
			NUMBER(cpu_time_ns, SUM),
			COUNTERS(skipped),
			NUMBER(skipped_ns, SUM),
			NUMBER(longest_rest_ns, SUM),
			COUNTERS(fates),
			COUNTERS(hardware_fates),
			COUNTERS(totals),
			NUMBER(branches, SUM),
			NUMBER(mispredicted, SUM),
			NUMBER(branch_filter, OR),
			NUMBER(bad_stacks, SUM),
			NUMBER(unplaced, SUM),
			NUMBER(cut_stacks, SUM),
			NUMBER(lost, SUM),
			NUMBER(store_queue, FIRST),
			NUMBER(stores_merge, FIRST),
			NUMBER(cycle_ps, FIRST),
			{},
		},
};
#undef ROW

/* The rows of code.h. */
#define ROW struct dso
SECTION(dsos, STRING(name, KEY), STRING(build_id, KEY), NUMBER(identity, KEY), STRING(path, FIRST),
	NUMBER(kind, FIRST), NUMBER(fingerprint, FIRST), NUMBER(kernel_text, SAME),
	NUMBER(language, FIRST), NUMBER(types, LEAST));
#undef ROW

#define ROW struct frame
SECTION(frames, STRING(function, KEY), STRING(file, KEY), NUMBER(line, KEY),
	REFERENCE(outer, KEY, frames), NUMBER(approximate, KEY));
#undef ROW

#define ROW struct code
SECTION(codes, NUMBER(offset, KEY), REFERENCE(dso, KEY, dsos), NUMBER(kernel, KEY),
	NUMBER(ip, FIRST), NUMBER(address, FIRST), REFERENCE(frame, FIRST, frames),
	STRING(symbol, FIRST), NUMBER(symbol_offset, FIRST), NUMBER(access_size, FIRST),
	NUMBER(then_writes, FIRST), NUMBER(synchronization, FIRST), NUMBER(write_kind, FIRST));
#undef ROW

#define ROW struct stack
SECTION(stacks, REFERENCE(code, KEY, codes), REFERENCE(caller, KEY, stacks));
#undef ROW

#define ROW struct task
SECTION(tasks, NUMBER(pid, KEY), NUMBER(tid, KEY), STRING(comm, KEY), STRING(cgroup, KEY),
	STRING(program, FIRST), STRING(container, FIRST), STRING(pod, FIRST));
#undef ROW

#define ROW struct cpu
SECTION(cpus, NUMBER(number, KEY), NUMBER(node, FIRST));
#undef ROW

#define ROW struct event
SECTION(events, STRING(name, KEY), REFERENCE(leader, FIRST, events), NUMBER(samples, SUM),
	NUMBER(period, SUM));
#undef ROW

/* The rows of data.h. */
#define ROW struct declared_member
SECTION(members, NUMBER(offset, KEY), NUMBER(size, KEY), NUMBER(alignment, KEY), NUMBER(flags, KEY),
	STRING(name, KEY), STRING(declaration, KEY), NUMBER(file_line, KEY),
	REFERENCE(previous, KEY, members));
#undef ROW

#define ROW struct declared_record
SECTION(records, NUMBER(size, KEY), NUMBER(alignment, KEY), NUMBER(flags, KEY), STRING(name, KEY),
	STRING(file, KEY), NUMBER(file_line, KEY), REFERENCE(last, KEY, members));
#undef ROW

#define ROW struct part
SECTION(parts, NUMBER(start, KEY), NUMBER(size, KEY), REFERENCE(outer, KEY, parts),
	NUMBER(kind, KEY), NUMBER(flags, KEY), STRING(name, KEY), STRING(next, KEY),
	STRING(type, KEY), STRING(file, KEY), NUMBER(file_line, KEY),
	REFERENCE(record, KEY, records));
#undef ROW

#define ROW struct field
SECTION(fields, REFERENCE(line, KEY, lines), NUMBER(offset, KEY), NUMBER(size, KEY),
	STRING(name, KEY), STRING(type, FIRST), STRING(file, FIRST), NUMBER(file_line, FIRST),
	NUMBER(language, FIRST), REFERENCE(part, FIRST, parts));
#undef ROW

/* The rows of memory.h. */
#define ROW struct line
SECTION(lines, NUMBER(object, KEY), NUMBER(position, KEY), NUMBER(space, KEY), NUMBER(partial, OR),
	NUMBER(address, FIRST), NUMBER(nodes, OR), STRING(mapping, FIRST),
	REFERENCE(dso, FIRST, dsos), NUMBER(dso_address, FIRST), NUMBER(watched, OR),
	STRING(id, FIRST), STRING(data, FIRST), STRING(type, FIRST), NUMBER(page_changes, SUM));
#undef ROW

#define ROW struct access
SECTION(accesses, REFERENCE(line, KEY, lines), NUMBER(offset, KEY), NUMBER(size, KEY),
	NUMBER(kind, KEY), REFERENCE(code, KEY, codes), REFERENCE(stack, KEY, stacks),
	REFERENCE(task, KEY, tasks), NUMBER(cpu, KEY), NUMBER(mem_class, KEY), NUMBER(skipped, KEY),
	REFERENCE(field, FIRST, fields), NUMBER(routines.least, LEAST), NUMBER(routines.bits, OR),
	NUMBER(ip, FIRST), NUMBER(period, SUM), NUMBER(latency, SUM), NUMBER(changed, OR),
	COUNTERS(seen), COUNTERS(sums));
#undef ROW

#define ROW struct site
SECTION(sites, REFERENCE(code, KEY, codes), NUMBER(kind, OR), NUMBER(ip, FIRST),
	NUMBER(revisits, SUM), NUMBER(skipped, SUM), COUNTERS(seen));
#undef ROW

#define ROW struct timeline_point
SECTION_SAVED_AS("moments", timeline, NUMBER(start_ns, KEY), REFERENCE(line, KEY, lines),
		 NUMBER(duration_ms, KEY), REFERENCE(code, KEY, codes),
		 REFERENCE(caller, KEY, codes), NUMBER(samples, SUM));
#undef ROW

/* The rows of flow.h. */
#define ROW struct hit
SECTION(hits, REFERENCE(code, KEY, codes), REFERENCE(stack, KEY, stacks),
	REFERENCE(task, KEY, tasks), REFERENCE(event, KEY, events), NUMBER(samples, SUM),
	NUMBER(period, SUM));
#undef ROW

#define ROW struct branch
SECTION(branches, REFERENCE(from, KEY, codes), REFERENCE(to, KEY, codes),
	REFERENCE(task, KEY, tasks), NUMBER(type, KEY), NUMBER(in_tx, KEY), NUMBER(aborted, KEY),
	NUMBER(count, SUM), NUMBER(mispredicted, SUM), NUMBER(cycles, SUM));
#undef ROW

#define ROW struct step
SECTION(steps, REFERENCE(from, KEY, codes), REFERENCE(to, KEY, codes),
	REFERENCE(older, KEY, steps));
#undef ROW

#define ROW struct path
SECTION(paths, REFERENCE(code, KEY, codes), REFERENCE(step, KEY, steps),
	REFERENCE(stack, KEY, stacks), REFERENCE(task, KEY, tasks), REFERENCE(line, KEY, lines),
	NUMBER(offset, KEY), NUMBER(samples, SUM));
#undef ROW

#define ROW struct caveat
SECTION(caveats, STRING(kind, KEY), STRING(text, FIRST), NUMBER(blind, OR));
#undef ROW

const struct section *const profile_sections[] = {
	&dsos_section,	&frames_section,   &codes_section,    &stacks_section,	&tasks_section,
	&cpus_section,	&events_section,   &lines_section,    &members_section, &records_section,
	&parts_section, &fields_section,   &accesses_section, &sites_section,	&timeline_section,
	&hits_section,	&branches_section, &steps_section,    &paths_section,	&caveats_section,
	NULL,
};
