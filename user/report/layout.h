/* The layout of a listed line, as text and as JSON. */
#pragma once

#include <jansson.h>

#include "report/report.h"

/* Prints a table indented by four columns; nothing if no field has a name. */
void layout_text(FILE *out, const struct report *report, const struct line_finding *finding);

/* A new array with one object for each span: the value of a cacheline's "layout". */
json_t *layout_json(const struct report *report, const struct line_finding *finding);
