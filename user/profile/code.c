/* The sections for the rows of code.h. */
#include "profile/schema.h"

#define ROW struct dso
SECTION(dsos, STRING(name, KEY), STRING(build_id, KEY), NUMBER(identity, KEY), STRING(path, FIRST),
	NUMBER(kind, FIRST));
#undef ROW

#define ROW struct frame
SECTION(frames, STRING(function, KEY), STRING(file, KEY), NUMBER(line, KEY),
	REFERENCE(outer, KEY, frames));
#undef ROW

#define ROW struct code
SECTION(codes, NUMBER(offset, KEY), REFERENCE(dso, KEY, dsos), NUMBER(kernel, KEY),
	NUMBER(ip, FIRST), NUMBER(address, FIRST), REFERENCE(frame, FIRST, frames),
	STRING(symbol, FIRST), NUMBER(symbol_offset, FIRST), NUMBER(access_size, FIRST),
	NUMBER(then_writes, FIRST));
#undef ROW

#define ROW struct stack
SECTION(stacks, REFERENCE(code, KEY, codes), REFERENCE(caller, KEY, stacks));
#undef ROW

#define ROW struct task
SECTION(tasks, NUMBER(pid, KEY), NUMBER(tid, KEY), STRING(comm, KEY), STRING(cgroup, KEY),
	STRING(program, FIRST));
#undef ROW

#define ROW struct cpu
SECTION(cpus, NUMBER(number, KEY), NUMBER(node, FIRST));
#undef ROW

#define ROW struct event
SECTION(events, STRING(name, KEY), REFERENCE(leader, FIRST, events), NUMBER(samples, SUM),
	NUMBER(period, SUM));
#undef ROW
