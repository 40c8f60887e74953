/* `bpfc2c annotate` as text: the columns, the hottest lines, then the code around them. */
#include <string.h>

#include "report/annotate/annotate.h"
#include "report/annotate/annotation_rows.h"
#include "report/callers.h"
#include "report/grid.h"

#define MOST_HOT_LINES 10
/* A listing of up to this many rows is never folded. */
#define SCREENFUL 60
/* Besides the hottest, an instruction with this percentage of any column is shown. */
#define SHOWN_PERCENT 2.0
#define CONTEXT 2 /* instructions on each side of one that is shown */

struct printer {
	FILE *out;
	size_t printed;
};

static void print_title(FILE *out, const struct annotation *annotation, const struct report *report)
{
	const struct profile *profile = report->profile;
	uint32_t dso = annotation->index->functions.rows[annotation->function].dso;

	fputc('\n', out);
	print_styled(out, report->options, STYLE_BOLD, annotation->name);
	fprintf(out, "  in %s, %s instruction%s\n",
		profile_text(profile, profile->dsos.rows[dso].name),
		commas(annotation->instructions.count), plural(annotation->instructions.count));
}

static void print_columns(FILE *out, const struct annotation_rows *rows)
{
	const struct annotation *annotation = rows->annotation;
	cleanup(grid_deinit) struct grid grid = { .options = rows->options, .indent = 2 };

	grid_column(&grid, "", GRID_OPTIONAL);
	grid_column(&grid, "Column", GRID_SHRINK);
	grid_column(&grid, "Samples", GRID_RIGHT);
	grid_column(&grid, "Of the run", GRID_RIGHT);
	for (size_t i = 0; i < annotation->column_count; i++) {
		autofree char *title = annotation_column_title(rows, i);
		double share = annotation_share(annotation, i);

		grid_cell(&grid, STYLE_PLAIN, "%s", rows->numbered ? title : "");
		grid_cell(&grid, STYLE_PLAIN, "%s", annotation->index->columns.items[i].name);
		grid_cell(&grid, STYLE_PLAIN, "%s", commas(annotation->sums[i].samples));
		grid_cell(&grid, STYLE_PLAIN, "%s", percentage(share));
	}
	grid_print(out, &grid);
	vec_for_each(column, &annotation->index->columns)
		if (column->kind == COLUMN_CONTENTION && !annotation->index->contention)
			fputs("  A handoff is a sample that came soon after another CPU's on the same cacheline.\n",
			      out);
}

static void print_hot_lines(FILE *out, const struct annotation_rows *rows)
{
	const struct annotation *annotation = rows->annotation;
	struct report names = { &annotation->names, .options = rows->options };
	size_t count = annotation->hot.count;
	struct sentence list = {};

	for (size_t i = 0; i < MIN(count, MOST_HOT_LINES); i++) {
		const struct annotated_instruction *instruction =
			&annotation->instructions.items[annotation->hot.items[i]];
		autofree char *source =
			frame_source(&names, code_own_frame(&names, instruction->code));

		sentence_add(&list, "%s%jx", i ? ", " : "",
			     (uintmax_t)(annotation->address + instruction->offset));
		if (*source)
			sentence_add(&list, " (%s)", source);
	}
	if (count > MOST_HOT_LINES)
		sentence_add(&list, ", and %s more", commas(count - MOST_HOT_LINES));

	autofree char *text = sentence_finish(&list);

	if (count)
		print_paragraph(out, rows->options, 2, STYLE_BOLD, "Hottest: ", text);
}

static size_t row_count(const struct annotation *annotation)
{
	size_t count = 0;

	vec_for_each(instruction, &annotation->instructions)
		count += 1 + instruction->source.count;
	return count;
}

static bool stands_out(const struct annotation *annotation, size_t rank)
{
	const struct annotated_instruction *instruction =
		&annotation->instructions.items[annotation->hot.items[rank]];

	for (size_t i = 0; i < annotation->column_count; i++)
		if (annotation_percent(annotation, instruction, i) >= SHOWN_PERCENT)
			return true;
	return rank < MOST_HOT_LINES;
}

enum detail {
	DETAIL_FOLDED,
	DETAIL_CONTEXT, /* with the function's own source line, but not those inlined into it */
	DETAIL_FULL,
};

/* For each instruction, an enum detail. The caller frees them. */
static uint8_t *choose_details(const struct annotation_rows *rows)
{
	const struct annotation *annotation = rows->annotation;
	size_t count = annotation->instructions.count;
	uint8_t *details = xcalloc(count, 1);

	if (rows->options->findings.show_all || !annotation->hot.count ||
	    row_count(annotation) <= SCREENFUL)
		return memset(details, DETAIL_FULL, count);
	for (size_t rank = 0; rank < annotation->hot.count; rank++) {
		size_t at = annotation->hot.items[rank];

		if (!stands_out(annotation, rank))
			continue;
		for (size_t i = at - MIN(at, CONTEXT); i < MIN(at + CONTEXT + 1, count); i++)
			details[i] = i == at ? DETAIL_FULL : MAX(details[i], DETAIL_CONTEXT);
	}
	return details;
}

/* The source rows that an instruction lies under, outermost first. */
typedef VEC(struct source_row) source_chain;

static void follow_source(source_chain *chain, const struct annotated_instruction *instruction)
{
	vec_for_each(row, &instruction->source) {
		while (chain->count && chain->items[chain->count - 1].depth >= row->depth)
			chain->count--;
		vec_push(chain, *row);
	}
}

/* Prints what `chain` does not have in common with `above`, the rows that the reader has seen. */
static void print_source(FILE *out, const struct annotation_rows *rows, uint32_t at,
			 const source_chain *chain, source_chain *above, enum detail detail)
{
	size_t same = 0, wanted = detail == DETAIL_FULL ? chain->count : MIN(chain->count, 1);

	while (same < MIN(chain->count, above->count) &&
	       chain->items[same].frame == above->items[same].frame)
		same++;
	if (same == above->count && same >= wanted)
		return;
	/* Back from an inlined function: say again which line this is. */
	above->count = MIN(same, wanted - MIN(wanted, 1));
	while (above->count < wanted) {
		struct source_row row = chain->items[above->count];

		print_source_row(out, rows, at, &row);
		fputc('\n', out);
		vec_push(above, row);
	}
}

static void print_listing(FILE *out, const struct annotation_rows *rows)
{
	const struct annotation *annotation = rows->annotation;
	uint32_t count = annotation->instructions.count, next = 0, folded = 0;
	autofree uint8_t *details = choose_details(rows);
	autofree source_chain chain = {}, above = {};

	fputc('\n', out);
	print_annotation_titles(out, rows);
	fputc('\n', out);
	for (uint32_t at = 0; at < count; at++) {
		follow_source(&chain, &annotation->instructions.items[at]);
		if (details[at] != DETAIL_FOLDED) {
			print_source(out, rows, at, &chain, &above, details[at]);
			print_instruction_row(out, rows, at);
		} else if (at + 1 == count || details[at + 1] != DETAIL_FOLDED) {
			print_fold_row(out, rows, next, at + 1);
			folded += at + 1 - next;
			above.count = 0;
		} else {
			continue;
		}
		fputc('\n', out);
		next = at + 1;
	}
	if (folded)
		fprintf(out,
			"\n%s cooler instruction%s folded; --show-all lists the whole function.\n",
			commas(folded), folded == 1 ? " is" : "s are");
}

static void print_annotation(const struct annotation *annotation, const struct report *report,
			     void *context)
{
	struct printer *printer = context;
	struct annotation_rows rows = { annotation, report->options,
					.width = report->options->width ?: REPORT_WIDTH,
					.chosen_jump = NO_INSTRUCTION };
	autofree char *missing = describe_missing_source(annotation, report->options);

	annotation_rows_measure(&rows);
	if (!printer->printed++)
		print_header(printer->out, report);
	print_title(printer->out, annotation, report);
	print_columns(printer->out, &rows);
	print_hot_lines(printer->out, &rows);
	if (missing)
		print_paragraph(printer->out, report->options, 2, STYLE_PLAIN, "", missing);
	print_listing(printer->out, &rows);
}

int annotate_text(FILE *out, const struct report *report)
{
	struct printer printer = { out, 0 };

	if (annotate_visit(report, print_annotation, &printer) < 0)
		return -1;
	if (!printer.printed) {
		print_header(out, report);
		fputs("\nNo samples. If the target was busy, sample for longer or raise -F.\n",
		      out);
	}
	return 0;
}
