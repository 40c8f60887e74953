/* The layout of a listed line, and the fixes of a finding, as text and as JSON. */
#pragma once

#include <jansson.h>

#include "analyze/advice/layout.h"
#include "report/grid.h"

/* Its writers or readers: "goroutine 7", "4101,4102", and "3 threads" or if `brief` "4101 +2". */
void users_cell(struct grid *grid, const struct span *span, bool writers, bool brief);

/* Prints a table indented by four columns; nothing if no field has a name. */
void layout_text(FILE *out, const struct report *report, const struct finding *finding);

/* A new array with one object for each span: the value of a cacheline's "layout". */
json_t *layout_json(const struct report *report, const struct finding *finding);

/* Prints "Fix:" and the ranked list, each with its declaration, indented by four columns. */
void fixes_text(FILE *out, const struct report *report, const struct finding *finding);

/* Prints only the declarations, each after an empty line. */
void declarations_text(FILE *out, const struct report *report, const struct finding *finding,
		       int indent);

/* A new array with one object for each fix: the value of a finding's "fixes". */
json_t *fixes_json(const struct report *report, const struct finding *finding);
