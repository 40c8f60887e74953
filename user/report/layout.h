/* The layout of a listed line, as text and as JSON. */
#pragma once

#include <jansson.h>

#include "analyze/findings.h"

/* Prints a table indented by four columns, within 100; nothing if no field has a name. */
void layout_text(FILE *out, const struct profile *profile, const struct line_finding *finding);

/* A new array with one object for each span: the value of a cacheline's "layout". */
json_t *layout_json(const struct profile *profile, const struct line_finding *finding);
