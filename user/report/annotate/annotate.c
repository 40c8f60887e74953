#include "report/annotate/annotate.h"

#include "analyze/annotate/annotation_lookup.h"
#include "base/diag.h"

int annotate_index(struct annotation_index *index, const struct report *report)
{
	const struct report_options *options = report->options;
	struct annotation_choice choice = { options->event, options->group,
					    options->findings.display };

	return annotation_index_init(index, report->profile, report->machine, &choice);
}

enum obstacle annotate_function(struct annotation *annotation, const struct annotation_index *index,
				uint32_t function, const struct report_options *options, char **why)
{
	struct annotation_options shape = { options->no_source, options->hide_source_text,
					    options->no_inline };

	return annotation_init(annotation, index, function, &shape, why);
}

struct tour {
	const struct report *report;
	annotation_visitor *visit;
	void *context;
	struct annotation_index index;
	size_t visited;
	char *complaint; /* about the latest function that could not be annotated */
};

static void tour_deinit(struct tour *tour)
{
	annotation_index_deinit(&tour->index);
	free(tour->complaint);
}

static enum obstacle visit_function(struct tour *tour, uint32_t function)
{
	cleanup(annotation_deinit) struct annotation annotation;
	autofree char *why = NULL;
	enum obstacle obstacle =
		annotate_function(&annotation, &tour->index, function, tour->report->options, &why);

	if (obstacle) {
		free(tour->complaint);
		tour->complaint = xasprintf("cannot annotate %s: %s", annotation.name, why);
	} else {
		tour->visit(&annotation, tour->report, tour->context);
		tour->visited++;
	}
	return obstacle;
}

static int visit_ranked(struct tour *tour, size_t most)
{
	autofree char *passed_over = NULL;

	for (size_t rank = 0; rank < tour->index.functions.count && tour->visited < most; rank++) {
		enum obstacle obstacle = visit_function(tour, tour->index.ranking[rank]);

		/* Showing a cooler function would hide that the file has been rebuilt. */
		if (obstacle == OBSTACLE_FILE && !tour->visited)
			return fail("%s", tour->complaint);
		if (obstacle && !passed_over)
			passed_over = take(tour->complaint);
	}
	if (passed_over && !tour->visited)
		return fail("%s", passed_over);
	if (passed_over)
		note("%s. A cooler function is shown in its place", passed_over);
	return 0;
}

int annotate_visit(const struct report *report, annotation_visitor *visit, void *context)
{
	cleanup(tour_deinit) struct tour tour = { report, visit, .context = context };

	if (annotate_index(&tour.index, report) < 0)
		return -1;
	if (!report->options->symbol)
		return visit_ranked(&tour, report->options->top ?: 1);

	uint32_t function = annotation_lookup(&tour.index, report->options->symbol);

	if (!function)
		return -1;
	return visit_function(&tour, function) ? fail("%s", tour.complaint) : 0;
}
