/* The sections for the rows of flow.h. */
#include "profile/schema.h"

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
