/* What every format of an annotation shares: which functions to show, and their JSON. */
#pragma once

#include <jansson.h>

#include "analyze/annotate/annotation.h"
#include "report/report.h"

/* The columns and functions that the options ask for. As annotation_index_init(). */
int annotate_index(struct annotation_index *index, const struct report *report);

/* One function, shaped by the options. As annotation_init(). */
enum obstacle annotate_function(struct annotation *annotation, const struct annotation_index *index,
				uint32_t function, const struct report_options *options,
				char **why);

typedef void annotation_visitor(const struct annotation *annotation, const struct report *report,
				void *context);

/*
 * Visits the function that the options name, or else the hottest, or the --top hottest. Hotter
 * code that no file ever held is passed over with a note. Reports its own failure.
 */
int annotate_visit(const struct report *report, annotation_visitor *visit, void *context);

/* One of the JSON's "annotations". */
json_t *annotation_json(const struct annotation *annotation, const struct report *report);
