/* The sections for the rows of data.h. */
#include "profile/schema.h"

#define ROW struct field
SECTION(fields, REFERENCE(line, KEY, lines), NUMBER(offset, KEY), NUMBER(size, KEY),
	STRING(name, KEY), STRING(type, FIRST), STRING(file, FIRST), NUMBER(file_line, FIRST),
	NUMBER(language, FIRST));
#undef ROW
