/* The sections for the rows of memory.h. */
#include "profile/schema.h"

#define ROW struct line
SECTION(lines, NUMBER(object, KEY), NUMBER(position, KEY), NUMBER(space, KEY), NUMBER(partial, OR),
	NUMBER(address, FIRST), NUMBER(nodes, OR), STRING(mapping, FIRST),
	REFERENCE(dso, FIRST, dsos), NUMBER(dso_address, FIRST), STRING(id, FIRST),
	STRING(data, FIRST), STRING(type, FIRST), NUMBER(page_changes, SUM));
#undef ROW

#define ROW struct access
SECTION(accesses, REFERENCE(line, KEY, lines), NUMBER(offset, KEY), NUMBER(size, KEY),
	NUMBER(kind, KEY), REFERENCE(code, KEY, codes), REFERENCE(stack, KEY, stacks),
	REFERENCE(task, KEY, tasks), NUMBER(cpu, KEY), NUMBER(mem_class, KEY),
	REFERENCE(field, FIRST, fields), NUMBER(ip, FIRST), NUMBER(period, SUM),
	NUMBER(latency, SUM), NUMBER(changed, OR), COUNTERS(seen));
#undef ROW

#define ROW struct site
SECTION(sites, REFERENCE(code, KEY, codes), NUMBER(kind, OR), NUMBER(ip, FIRST),
	NUMBER(revisits, SUM), COUNTERS(seen));
#undef ROW

#define ROW struct moment
SECTION(moments, NUMBER(start_ns, KEY), REFERENCE(line, KEY, lines), NUMBER(duration_ms, KEY),
	NUMBER(samples, SUM));
#undef ROW
