/*
 * Which entries of a runtime's list of code cover the addresses that are asked about. Runtimes
 * reuse addresses, and a profile's rows have no times, so entries may disagree.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The caller frees the texts. Each is NULL if it is not known. */
struct jit_symbol {
	uint64_t address; /* the question */
	uint64_t start;
	char *name, *file;
	uint32_t line;
};

/* What one entry says, or all that cover an address. */
struct jit_claim {
	uint64_t position; /* in the file, plus 1, of the last; 0 if there is none */
	uint64_t start;	   /* of the last one's code */
	uint64_t name;	   /* a hash */
	bool several, disputed;
};

/*
 * A segment tree over the questions, so that an entry that covers many of them costs a logarithm.
 * A node holds the claims that cover all of its range.
 */
struct jit_cover {
	const struct jit_symbol *symbols; /* sorted by address */
	size_t count;
	struct jit_claim *tree;
};

void jit_cover_init(struct jit_cover *cover, const struct jit_symbol *symbols, size_t count);
void jit_cover_deinit(struct jit_cover *cover);
void jit_cover_add(struct jit_cover *cover, uint64_t position, uint64_t start, uint64_t size,
		   const char *name);

/* The last entry that covers a question, if all that do have one name. */
bool jit_cover_find(const struct jit_cover *cover, size_t question, struct jit_claim *last);
