#include "report/annotate/annotation_rows.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "report/callers.h"
#include "report/shorten.h"
#include "report/text_format.h"

#define PERCENT_WIDTH 6 /* "100.00" */
#define ROUNDED_WIDTH 4 /* "99.9", "100" */
#define LEAST_CODE_WIDTH 44
#define LONGEST_NAME 48
#define MOST_FIELDS 2
#define DEEPEST_INDENT 8

static size_t column_width(const struct annotation_rows *rows, size_t column)
{
	size_t title = text_width(rows->annotation->index->columns.items[column].name);

	return MAX(rows->numbered ? 0 : title, (size_t)rows->figure_width);
}

void annotation_rows_measure(struct annotation_rows *rows)
{
	const struct annotation *annotation = rows->annotation;
	uint64_t last = (rows->show_offsets ? 0 : annotation->address) + annotation->size - 1;
	size_t width = LEAST_CODE_WIDTH;

	rows->address_width = snprintf(NULL, 0, "%" PRIx64, last);
	rows->figure_width = PERCENT_WIDTH;
	rows->numbered = false;
	for (size_t i = 0; rows->show_samples && i < annotation->column_count; i++)
		rows->figure_width = MAX(rows->figure_width, snprintf(NULL, 0, "%" PRIu64,
								      annotation->sums[i].samples));
	for (size_t i = 0; i < annotation->column_count; i++)
		width += 1 + column_width(rows, i);
	rows->numbered = width > rows->width && !rows->options->full_symbols;
	width = LEAST_CODE_WIDTH + annotation->column_count * (1 + PERCENT_WIDTH);
	if (rows->numbered && rows->may_round && !rows->show_samples && width > rows->width)
		rows->figure_width = ROUNDED_WIDTH;
}

static int decimals(const struct annotation_rows *rows, double percent)
{
	return rows->figure_width == ROUNDED_WIDTH ? percent < 99.95 : 2;
}

char *annotation_column_title(const struct annotation_rows *rows, size_t column)
{
	if (rows->numbered)
		return xasprintf("[%zu]", column + 1);
	return xstrdup(rows->annotation->index->columns.items[column].name);
}

static void print_column(FILE *out, const struct annotation_rows *rows, size_t column,
			 enum style style, const char *text)
{
	size_t width = column_width(rows, column);

	fprintf(out, " %*s", (int)(width - MIN(width, text_width(text))), "");
	print_styled(out, rows->options, style, text);
}

static void print_bar(FILE *out, const struct annotation_rows *rows)
{
	fputc(' ', out);
	print_styled(out, rows->options, STYLE_DIM, "│");
	fputc(' ', out);
}

void print_annotation_titles(FILE *out, const struct annotation_rows *rows)
{
	for (size_t i = 0; i < rows->annotation->column_count; i++) {
		autofree char *title = annotation_column_title(rows, i);

		print_column(out, rows, i, STYLE_BOLD, title);
	}
	print_bar(out, rows);
	print_styled(out, rows->options, STYLE_BOLD,
		     rows->show_samples ? "Samples" : "Percent of this function");
	if (rows->annotation->source_match != SOURCE_VERIFIED)
		print_styled(out, rows->options, STYLE_PLAIN,
			     rows->annotation->source_match == SOURCE_DATED
				     ? ". Source checked by date only"
				     : ". Source is newer than the binary");
}

static void print_figures(FILE *out, const struct annotation_rows *rows,
			  const struct annotated_instruction *instruction)
{
	const struct weighed *sums = instruction ? instruction->sums : NULL;

	for (size_t i = 0; i < rows->annotation->column_count; i++) {
		double percent = sums ? annotation_percent(rows->annotation, instruction, i) : 0;
		char text[32] = "";

		if (sums && rows->show_samples)
			snprintf(text, sizeof(text), "%" PRIu64, sums[i].samples);
		else if (sums)
			snprintf(text, sizeof(text), "%.*f", decimals(rows, percent), percent);
		print_column(out, rows, i,
			     sums && sums[i].samples ? percent_style(percent) : STYLE_DIM, text);
	}
	print_bar(out, rows);
}

static void print_address(FILE *out, const struct annotation_rows *rows,
			  const struct annotated_instruction *instruction)
{
	uint64_t base = rows->show_offsets ? 0 : rows->annotation->address;
	autofree char *text =
		xasprintf("%*" PRIx64 ":", rows->address_width, base + instruction->offset);

	print_styled(out, rows->options, instruction->is_target ? STYLE_MAGENTA : STYLE_DIM, text);
}

static void print_stroke(FILE *out, const struct annotation_rows *rows, uint32_t jump,
			 const char *stroke)
{
	bool chosen = jump != NO_INSTRUCTION && jump == rows->chosen_jump;

	print_styled(out, rows->options, chosen ? STYLE_YELLOW : STYLE_DIM, stroke);
}

/* `above` draws the gap above instruction `at`, through which arrows only pass. */
static void print_arrows(FILE *out, const struct annotation_rows *rows, uint32_t at, bool above)
{
	const struct annotated_instruction *all = rows->annotation->instructions.items;
	uint32_t turned = NO_INSTRUCTION; /* the arrow that runs inwards to this row */
	bool arrives = false;

	if (rows->hide_arrows || !rows->annotation->lane_count)
		return;
	for (size_t lane = rows->annotation->lane_count; lane--;) {
		uint32_t jump = all[at].lanes[lane];
		bool crossed = turned != NO_INSTRUCTION;

		if (jump == NO_INSTRUCTION) {
			print_stroke(out, rows, turned, crossed ? "─" : " ");
			continue;
		}

		uint32_t target = all[jump].target;
		bool top = at == MIN(jump, target), bottom = at == MAX(jump, target);

		if (above || (!top && !bottom)) {
			print_stroke(out, rows, jump, top ? " " : crossed ? "┼" : "│");
			continue;
		}
		print_stroke(out, rows, jump, top ? (crossed ? "┬" : "┌") : (crossed ? "┴" : "└"));
		arrives |= at == target;
		if (!crossed || turned != rows->chosen_jump)
			turned = jump;
	}
	print_stroke(out, rows, turned, arrives ? "→" : turned != NO_INSTRUCTION ? "─" : " ");
}

static char *fitted(const struct annotation_rows *rows, const char *name)
{
	return shorten_name(name, rows->options->full_symbols ? SIZE_MAX : LONGEST_NAME);
}

static void print_data(FILE *out, const struct annotation_rows *rows,
		       const struct annotated_instruction *instruction)
{
	size_t count = instruction->data.count, shown = MIN(count, MOST_FIELDS);
	struct sentence names = {};

	for (size_t i = 0; i < shown; i++) {
		autofree char *name = fitted(rows, profile_text(rows->annotation->index->profile,
								instruction->data.items[i]));

		sentence_add(&names, "%s%s", i ? ", " : "  # ", name);
	}
	if (count > shown)
		sentence_add(&names, " and %zu more", count - shown);

	autofree char *text = sentence_finish(&names);

	print_styled(out, rows->options, STYLE_YELLOW, text);
}

void print_instruction_row(FILE *out, const struct annotation_rows *rows, uint32_t at)
{
	const struct annotated_instruction *all = rows->annotation->instructions.items;
	const struct annotated_instruction *instruction = &all[at];
	const char *text = instruction->text;
	uint32_t target = instruction->target;

	print_figures(out, rows, instruction);
	print_arrows(out, rows, at, false);
	print_address(out, rows, instruction);
	fputs(target == NO_INSTRUCTION ? "   " : target > at ? " ↓ " : " ↑ ", out);

	autofree char *relative =
		target != NO_INSTRUCTION && rows->show_offsets
			? xasprintf("%.*s %" PRIx32, (int)(strrchr(text, ' ') - text), text,
				    all[target].offset)
			: NULL;

	print_styled(out, rows->options, instruction->hot ? STYLE_BOLD : STYLE_PLAIN,
		     relative ?: text);
	if (instruction->data.count) {
		print_data(out, rows, instruction);
	} else if (instruction->referent) {
		autofree char *name = fitted(rows, instruction->referent);

		fprintf(out, "  <%s>", name);
	}
}

void print_fold_row(FILE *out, const struct annotation_rows *rows, uint32_t first, uint32_t end)
{
	const struct annotation *annotation = rows->annotation;
	autofree struct weighed *sums = xcalloc(annotation->column_count, sizeof(*sums));
	autofree char *text =
		xasprintf("... %s instruction%s", commas(end - first), plural(end - first));
	struct annotated_instruction all = {};

	for (uint32_t at = first; at < end; at++) {
		const struct weighed *own = annotation->instructions.items[at].sums;

		for (size_t i = 0; own && i < annotation->column_count; i++) {
			sums[i].samples += own[i].samples;
			sums[i].weight += own[i].weight;
			all.sums = sums;
		}
	}
	print_figures(out, rows, &all);
	print_arrows(out, rows, first, true);
	print_styled(out, rows->options, STYLE_DIM, text);
}

void print_source_row(FILE *out, const struct annotation_rows *rows, uint32_t at,
		      const struct source_row *row)
{
	struct report names = { &rows->annotation->names, .options = rows->options };
	const struct frame *frame = &names.profile->frames.rows[row->frame];
	autofree char *function = fitted(rows, profile_text(names.profile, frame->function));
	autofree char *source = frame_source(&names, row->frame);
	autofree char *place =
		row->depth ? xasprintf("%s  %s (inlined)", function, source) : take(source);

	print_figures(out, rows, NULL);
	print_arrows(out, rows, at, true);
	fprintf(out, "%*s", 2 * (int)MIN(row->depth, DEEPEST_INDENT), "");
	if (row->text && *row->text) {
		print_styled(out, rows->options, STYLE_CYAN, row->text);
		print_styled(out, rows->options, STYLE_DIM, "  // ");
	}
	print_styled(out, rows->options, STYLE_DIM, place);
}

char *describe_missing_source(const struct annotation *annotation,
			      const struct report_options *options)
{
	if (annotation->unread_source)
		return xasprintf("No source text: %s: %s.%s",
				 profile_text(&annotation->names, annotation->unread_source),
				 strerror(annotation->unread_error),
				 annotation->unread_error == ENOENT
					 ? " --symfs DIR looks for it under DIR."
					 : "");
	if (annotation->edited_source)
		return xasprintf(
			annotation->edited_match == SOURCE_DIFFERS
				? "No source text from a file that is not the one compiled: %s. --symfs DIR looks for the original under DIR."
				: "No source text from a file that is newer than the binary: %s. If it has not been edited, --symfs / shows it.",
			profile_text(&annotation->names, annotation->edited_source));
	vec_for_each(instruction, &annotation->instructions)
		if (instruction->source.count)
			return NULL;
	if (options->no_source)
		return NULL;
	if (annotation->names.codes.rows[annotation->instructions.items[0].code].kernel)
		return xstrdup(
			"No source lines: give a kernel with debug information as --vmlinux FILE.");
	return xstrdup("No source lines: build with -g, or install the debug information.");
}
