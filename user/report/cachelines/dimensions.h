/*
 * The columns of the cacheline report, which are also the keys of -s, --fields and -c. A dimension
 * is a measure, which adds up and sorts highest first, or a property, which groups and sorts
 * ascending.
 */
#pragma once

#include "base/suggest.h"
#include "report/cachelines/properties.h"
#include "report/grid.h"
#include "report/text_format.h"

enum dimension_flags {
	OF_LINES = 1 << 0,
	OF_ACCESSES = 1 << 1,
	OF_BOTH = OF_LINES | OF_ACCESSES,
	IS_HARDWARE = 1 << 2, /* only memory sampling measures it */
	IS_PERCENT = 1 << 3,
	IS_NAME = 1 << 4, /* text of any length: sorted by the alphabet, and may be shortened */
	IS_WORD = 1 << 5, /* aligned left, though not a name */
};

struct dimension {
	const char *name;
	const char *title; /* NULL: see dimension_title() */
	unsigned int flags;
	uint32_t mask; /* tells `measure` what to add up */
	double (*measure)(const struct report_entry *entry,
			  uint32_t mask); /* NAN if not measured */
	property_function *property;
	spell_function *spell;
	char *(*describe)(const struct report_entry *entry); /* replaces the usual text of a cell */
};

/* The names of all dimensions, for keys_parse(); its indexes are for dimension_at(). */
struct words dimension_names(void);
const struct dimension *dimension_at(size_t index);

/* The index of a dimension that is known to exist. */
size_t dimension_index(const char *name);

bool dimension_is_measured(const struct dimension *dimension, const struct profile *profile);

/* `metric` is as in struct report_entry. */
const char *dimension_title(const struct dimension *dimension, uint32_t metric);

/* NAN for a property, or if it was not measured. */
double dimension_measure(const struct dimension *dimension, const struct report_entry *entry);

/* The text of a cell; "" if nothing is known. The caller frees it. */
char *dimension_text(const struct dimension *dimension, const struct report_entry *entry);

/* Adds that text to a grid, in its colour. */
void dimension_cell(struct grid *grid, const struct dimension *dimension,
		    const struct report_entry *entry);

enum style verdict_style(enum verdict verdict);

/* The flags for grid_column(). */
unsigned int dimension_grid_flags(const struct dimension *dimension);
