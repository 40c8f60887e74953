/* The rows of an annotation as text, for the report and for `bpfc2c top`. None ends its line. */
#pragma once

#include "analyze/annotate/annotation.h"
#include "report/report.h"

struct annotation_rows {
	const struct annotation *annotation;
	const struct report_options *options;
	size_t width;	   /* that names of events and functions are fitted to */
	bool show_samples; /* in place of percentages */
	bool show_offsets; /* in place of addresses */
	bool hide_arrows;
	bool may_round;	      /* percentages to one place, if the code would have no room */
	uint32_t chosen_jump; /* whose arrow stands out; or NO_INSTRUCTION */
	/* Set by annotation_rows_measure(). */
	bool numbered; /* the titles are "[1]", "[2]"..., for want of room */
	int figure_width, address_width;
};

/* Call it after any change to the members above. */
void annotation_rows_measure(struct annotation_rows *rows);

/* The title of a column, which the caller frees. */
char *annotation_column_title(const struct annotation_rows *rows, size_t column);

void print_annotation_titles(FILE *out, const struct annotation_rows *rows);

void print_instruction_row(FILE *out, const struct annotation_rows *rows, uint32_t at);

/* One row for the instructions from `first` up to `end`, with the sums of their figures. */
void print_fold_row(FILE *out, const struct annotation_rows *rows, uint32_t first, uint32_t end);

/* One of the source rows that stand above instruction `at`. */
void print_source_row(FILE *out, const struct annotation_rows *rows, uint32_t at,
		      const struct source_row *row);

/* "main.c cannot be read: ..."; NULL if nothing is amiss. The caller frees it. */
char *describe_missing_source(const struct annotation *annotation,
			      const struct report_options *options);
