/* The parts of a text report that are not tables: its header, numbers, colour and paragraphs. */
#pragma once

#include "base/sentence.h"
#include "report/report.h"

#define REPORT_WIDTH 100

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_RED,
	STYLE_YELLOW,
	STYLE_GREEN,
	STYLE_CYAN,
	STYLE_MAGENTA,
};

/* Red from 5%, green from 0.5%, as in perf. */
enum style percent_style(double percent);

/* Prints the text, in its style if options->color. */
void print_styled(FILE *out, const struct report_options *options, enum style style,
		  const char *text);

/*
 * "bpfc2c: timer engine (this VM has no memory sampling), 2.0 s, 3,974 samples, none dropped",
 * and under it the caveats.
 */
void print_header(FILE *out, const struct report *report);
void print_caveats(FILE *out, const struct report *report);

/* "--- 2026-01-31 09:30:00 to 09:30:05 ---", in local time and as finely as the interval needs. */
void print_period(FILE *out, const struct report *report, uint64_t interval_ns);

/*
 * Prints `label` in its style at column `indent`, then the text, broken at spaces to fit the
 * report's width and aligned after the label.
 */
void print_paragraph(FILE *out, const struct report_options *options, size_t indent,
		     enum style style, const char *label, const char *text);

/* The same, unless the text is NULL or empty. */
void print_remark(FILE *out, const struct report_options *options, size_t indent, enum style style,
		  const char *label, const char *text);

struct number_text {
	char text[32];
};

struct number_text number_with_commas(uint64_t number);

/* "3,974", which lasts until the end of the enclosing block. */
#define commas(number) ((struct number_text[]) { number_with_commas(number) } -> text)

struct number_text number_as_percentage(double percent);

/* "95.2%", or "<0.1%" for what would round to nothing. It lasts as commas() does. */
#define percentage(percent) ((struct number_text[]) { number_as_percentage(percent) } -> text)

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}
