/* The lists of `bpfc2c profile` and `bpfc2c branches`, and the callers of a function. */
#include "report/branches/branch_view.h"
#include "report/hotspots/hotspot_view.h"
#include "tui/pages.h"

/* The scene's report, less the keys, which name columns of the cacheline list. */
struct flow_report {
	struct report_options options;
	struct report report;
};

static void flow_report_init(struct flow_report *flow, const struct scene *scene)
{
	flow->options = scene->options;
	flow->options.sort = flow->options.fields = NULL;
	flow->options.branch_history = false;
	flow->report = (struct report){ scene->report.profile, .options = &flow->options };
}

/* A page's `settings` is an event, or 0 for the first that is asked for. */
static const char *event_name(const struct page *page)
{
	const struct profile *profile = page->scene->report.profile;
	const struct annotation_index *index = &page->scene->index;

	if (page->settings && page->settings <= profile->events.count)
		return profile_text(profile, profile->events.rows[page->settings].name);
	return page->scene->options.event && index->columns.count ? index->columns.items[0].name
								  : NULL;
}

static int functions_init(struct hotspot_view *view, struct flow_report *flow,
			  const struct page *page)
{
	flow_report_init(flow, page->scene);
	flow->options.event = event_name(page);
	/* A tree is built for one function, when it is asked for. */
	flow->options.no_callers = true;
	return hotspot_view_init(view, &flow->report, SIZE_MAX);
}

static uint64_t hotspot_key(const struct scene *scene, const struct hotspot *spot)
{
	const struct profile *profile = scene->report.profile;
	const struct frame *frame = &profile->frames.rows[spot->link.frame];
	uint32_t dso = profile->codes.rows[spot->link.code].dso;
	uint64_t key = string_key(scene, profile->dsos.rows[dso].name);

	if (!frame->function)
		return code_key(scene, spot->link.code);
	key = key_mix(key, string_key(scene, frame->function));
	key = key_mix(key, string_key(scene, spot->key.file));
	return key_mix(key, (uint64_t)spot->key.line << 1 | !!spot->key.inlined);
}

static void build_functions(struct page *page)
{
	const struct profile *profile = page->scene->report.profile;
	struct flow_report flow;
	struct hotspot_view view;

	page_say_empty(page, "No code samples.");
	if (functions_init(&view, &flow, page) < 0)
		return;
	hotspot_view_titles(&page->grid, &view);
	for (size_t rank = 0; rank < view.count; rank++) {
		const struct hotspot *spot = hotspot_view_row(&view, rank);

		hotspot_view_cells(&page->grid, &view, spot);
		vec_push(&page->rows, (struct row){ hotspot_key(page->scene, spot), rank,
						    .code = spot->link.code });
	}
	page->heading = page_lay_out(page, &page->grid, 0);
	page->settings = view.model.options.event;
	if (page->settings)
		page->title = xstrdup(event_name(page));
	if (page->settings && profile->events.count > 1) {
		autofree char *name = page->title;

		page->title =
			xasprintf("%s (%u of %u)", name, page->settings, profile->events.count);
	}
	hotspot_view_deinit(&view);
}

static bool functions_key(struct page *page, int key)
{
	uint32_t events = page->scene->report.profile->events.count;

	if (key != 'e' || !events)
		return false;
	page->settings = page->settings % events + 1;
	page->has_selection = false;
	page->cursor = 0;
	page_release(page);
	return true;
}

static struct link_to open_callers(struct page *page, const struct row *row)
{
	if (!(page->scene->report.profile->info.contents & CONTENT_CALLERS))
		return (struct link_to){ &annotation_page,
					 .subject = code_key(page->scene, row->code) };
	return (struct link_to){ &callers_page, row->key, page->settings };
}

const struct page_type functions_page = {
	.name = "Profile",
	.hints = "Enter open  a annotate  e event  s sort  / filter  Tab next view  ? help  q quit",
	.contents = CONTENT_HITS,
	.build = build_functions,
	.enter = open_callers,
	.key = functions_key,
};

static void fill_callers(struct page *page, const struct hotspot_view *view, size_t rank)
{
	const struct hotspot *spot = hotspot_view_row(view, rank);
	struct hotspots alone = view->model;
	cleanup(calltree_deinit) struct calltree tree;
	struct capture capture;

	/* hotspots_callers() serves the top of a ranking, so this one is put there. */
	autofree uint32_t *ranking = xcalloc(alone.spots.count, sizeof(*ranking));

	for (size_t i = 0; i < alone.spots.count; i++)
		ranking[i] = alone.ranking[(i + rank) % alone.spots.count];
	alone.ranking = ranking;
	hotspots_callers(&alone, &tree, 1, 0);
	page->title = link_function(view->report, &spot->link);
	fprintf(capture_start(&capture), " Children %.2f%%, Self %.2f%%. Its callers:\n\n",
		hotspot_percent(view, &spot->children), hotspot_percent(view, &spot->self));
	calltree_text(capture.out, view->report, &tree, alone.total.weight,
		      CALLTREE_MIN_SHARE * hotspot_percent(view, &spot->children) / 100, 1);
	page_add_lines(page, &capture, spot->link.code);
	free(capture_finish(&capture));
}

static void build_callers(struct page *page)
{
	struct flow_report flow;
	struct hotspot_view view;

	page_say_empty(page, SUBJECT_GONE);
	if (functions_init(&view, &flow, page) < 0)
		return;
	for (size_t rank = 0; rank < view.count && !page->rows.count; rank++)
		if (hotspot_key(page->scene, hotspot_view_row(&view, rank)) == page->subject)
			fill_callers(page, &view, rank);
	hotspot_view_deinit(&view);
}

const struct page_type callers_page = {
	.name = "Callers",
	.hints = "Enter or a annotate  / search  q back  ? help",
	.build = build_callers,
};

static void build_branches(struct page *page)
{
	struct flow_report flow;
	struct branch_view view;

	page_say_empty(page, "No branches.");
	flow_report_init(&flow, page->scene);
	if (branch_view_init(&view, &flow.report, SIZE_MAX) < 0)
		return;
	branch_view_cells(&page->grid, &view, NULL, false);
	for (size_t rank = 0; rank < view.count; rank++) {
		const struct pair *pair = branch_view_row(&view, rank);
		uint32_t from = pair->codes[END_FROM], to = pair->codes[END_TO];
		uint64_t key = key_mix(code_key(page->scene, from), code_key(page->scene, to));

		branch_view_cells(&page->grid, &view, pair, false);
		vec_push(&page->rows, (struct row){ key, .item = to, .code = from });
	}
	page->heading = page_lay_out(page, &page->grid, 0);
	pairs_deinit(&view.model);
}

static void print_end(FILE *out, const struct scene *scene, const char *label, uint32_t code)
{
	cleanup(places_free) place_list places = code_places(&scene->report, code);
	autofree char *text = place_text(&places.items[places.count - 1], scene->options.width);

	print_styled(out, &scene->options, STYLE_BOLD, label);
	fprintf(out, "%s\n", text);
}

static void preview_branch(FILE *out, const struct page *page, const struct row *row)
{
	print_end(out, page->scene, " From: ", row->code);
	print_end(out, page->scene, "   To: ", row->item);
}

static struct link_to open_target(struct page *page, const struct row *row)
{
	return (struct link_to){ &annotation_page, .subject = code_key(page->scene, row->item) };
}

const struct page_type branches_page = {
	.name = "Branches",
	.hints = "a annotate source  Enter target  s sort  / filter  Tab next view  ? help  q quit",
	.contents = CONTENT_BRANCHES,
	.build = build_branches,
	.preview = preview_branch,
	.preview_lines = 2,
	.enter = open_target,
};
