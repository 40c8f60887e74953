/* Rows that name the data on a line. code.h has the conventions. */
#pragma once

#include "profile/code.h"

enum language {
	LANGUAGE_UNKNOWN,
	LANGUAGE_C,
	LANGUAGE_CXX,
	LANGUAGE_RUST,
	LANGUAGE_GO,
};

/* A named range of bytes on a line. Bytes of a known type that no field covers are holes. */
struct field {
	uint32_t line;
	uint32_t offset, size; /* cut to the line */
	string_id name;	       /* "counters.errors", "(struct session).hits", "table+0x48" */
	/* End of key. */
	string_id type;
	string_id file; /* of its declaration */
	uint32_t file_line;
	uint32_t language;
};

extern const struct section fields_section;
