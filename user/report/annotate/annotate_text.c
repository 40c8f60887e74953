/* `bpfc2c annotate` as text: the columns, the hottest lines, then the whole function. */
#include "report/annotate/annotate.h"
#include "report/annotate/annotation_rows.h"
#include "report/callers.h"
#include "report/grid.h"

#define MOST_HOT_LINES 10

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

static void print_listing(FILE *out, const struct annotation_rows *rows)
{
	const struct annotation *annotation = rows->annotation;

	fputc('\n', out);
	print_annotation_titles(out, rows);
	fputc('\n', out);
	for (uint32_t at = 0; at < annotation->instructions.count; at++) {
		vec_for_each(row, &annotation->instructions.items[at].source) {
			print_source_row(out, rows, at, row);
			fputc('\n', out);
		}
		print_instruction_row(out, rows, at);
		fputc('\n', out);
	}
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
