/* A pprof message under construction: its memory, its strings, and the code that it refers to. */
#pragma once

#include <pprof.pb-c.h>

#include "report/callers.h"

struct pprof_function {
	string_id name, file;
};

struct pprof {
	const struct report *report;
	Pprof__Profile message;
	VEC(void *) memory;
	struct profile
		strings;       /* only for its string table, which begins with "" as pprof's must */
	TABLE(uint32_t) codes; /* ids are those of locations */
	TABLE(uint32_t) dsos;  /* ids are those of mappings */
	TABLE(struct pprof_function) functions;
};

void pprof_init(struct pprof *pprof, const struct report *report);
void pprof_deinit(struct pprof *pprof);

/* Zeroed memory that lasts as long as the message. */
void *pprof_allocate(struct pprof *pprof, size_t count, size_t size);

/* A new message of a type, such as (Sample, SAMPLE). */
#define pprof_new(pprof, Type, TYPE)                                           \
	({                                                                     \
		Pprof__##Type *new_ = pprof_allocate(pprof, 1, sizeof(*new_)); \
		*new_ = (Pprof__##Type)PPROF__##TYPE##__INIT;                  \
		new_;                                                          \
	})

int64_t pprof_string(struct pprof *pprof, const char *text);

/* The location of a code of the report's profile. */
uint64_t pprof_location(struct pprof *pprof, uint32_t code);

/* Adds the locations, mappings, functions and strings, and writes it all with gzip. */
int pprof_write(struct pprof *pprof, FILE *out);
