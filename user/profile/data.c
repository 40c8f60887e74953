/* The sections for the rows of data.h. */
#include "profile/schema.h"

#define ROW struct part
SECTION(parts, NUMBER(start, KEY), NUMBER(size, KEY), REFERENCE(outer, KEY, parts),
	NUMBER(kind, KEY), NUMBER(flags, KEY), STRING(name, KEY), STRING(next, KEY),
	STRING(type, KEY), STRING(file, KEY), NUMBER(file_line, KEY));
#undef ROW

#define ROW struct field
SECTION(fields, REFERENCE(line, KEY, lines), NUMBER(offset, KEY), NUMBER(size, KEY),
	STRING(name, KEY), STRING(type, FIRST), STRING(file, FIRST), NUMBER(file_line, FIRST),
	NUMBER(language, FIRST), REFERENCE(part, FIRST, parts));
#undef ROW
