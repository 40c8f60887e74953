/* A function's instructions. The keys are those of perf annotate. */
#include <string.h>

#include "base/text.h"
#include "report/annotate/annotate.h"
#include "report/annotate/annotation_rows.h"
#include "report/location.h"
#include "tui/pages.h"
#include "tui/terminal.h"

/* The page's `settings`: one bit for each of these keys. */
#define TOGGLES "sjot"

enum {
	HIDE_SOURCE = 1 << 0,
	HIDE_ARROWS = 1 << 1,
	SHOW_OFFSETS = 1 << 2,
	SHOW_SAMPLES = 1 << 3,
};

/* A row's `item` is its instruction. Its key is that too, above the number of its source row. */
#define ROW_KEY(instruction, source) ((uint64_t)(instruction) << 32 | (source))

struct model {
	struct annotation annotation;
	struct annotation_rows rows;
	uint32_t *row_of; /* for each instruction */
};

static void print_legend(FILE *out, const struct page *page, const struct annotation_rows *rows)
{
	const struct annotation *annotation = rows->annotation;
	size_t used = 0;

	for (size_t i = 0; i < annotation->column_count; i++) {
		autofree char *title = annotation_column_title(rows, i);
		autofree char *entry = xasprintf(" %s%s%s %s ", rows->numbered ? title : "",
						 rows->numbered ? " " : "",
						 annotation->index->columns.items[i].name,
						 commas(annotation->sums[i].samples));

		if (used && used + text_width(entry) > page->scene->options.width) {
			fputc('\n', out);
			used = 0;
		}
		print_styled(out, rows->options, STYLE_DIM, entry);
		used += text_width(entry);
	}
	fputc('\n', out);
}

static void add_rows(struct page *page)
{
	struct model *model = page->model;
	const struct annotation *annotation = &model->annotation;
	struct capture capture;

	model->rows = (struct annotation_rows){
		annotation,
		&page->scene->options,
		.width = page->scene->options.width,
		.show_samples = page->settings & SHOW_SAMPLES,
		.show_offsets = page->settings & SHOW_OFFSETS,
		.may_round = true,
		.hide_arrows = page->settings & HIDE_ARROWS,
	};
	annotation_rows_measure(&model->rows);
	print_legend(capture_start(&capture), page, &model->rows);
	print_annotation_titles(capture.out, &model->rows);
	free(page->heading);
	page->heading = capture_finish(&capture);

	page->rows.count = 0;
	for (uint32_t at = 0; at < annotation->instructions.count; at++) {
		size_t sources = annotation->instructions.items[at].source.count;

		for (size_t i = 0; !(page->settings & HIDE_SOURCE) && i < sources; i++)
			vec_push(&page->rows, (struct row){ ROW_KEY(at, i + 1), .item = at });
		model->row_of[at] = page->rows.count;
		vec_push(&page->rows, (struct row){ ROW_KEY(at, 0), .item = at });
	}
}

/* On the instruction that led here. */
static void choose_start(struct page *page, uint32_t code)
{
	const struct model *model = page->model;
	const struct annotation *annotation = &model->annotation;
	uint32_t at = annotation_find(annotation, code);

	if (at == NO_INSTRUCTION)
		at = annotation->hot.count ? annotation->hot.items[0] : 0;
	page->selection = ROW_KEY(at, 0);
	page->has_selection = true;
}

static void build_annotation(struct page *page)
{
	struct scene *scene = page->scene;
	uint32_t code = scene_find_code(scene, page->subject);
	autofree char *why = NULL;

	page_say_empty(page, SUBJECT_GONE);
	if (!code)
		return;

	struct model *model = page->model = xcalloc(1, sizeof(*model));
	enum obstacle obstacle = annotate_function(&model->annotation, &scene->index,
						   annotation_index_function(&scene->index, code),
						   &scene->options, &why);

	page->title = xstrdup(model->annotation.name);
	if (obstacle) {
		autofree char *text = xasprintf("It cannot be annotated: %s.", why);

		page_say_empty(page, text);
		return;
	}
	model->row_of = xcalloc(model->annotation.instructions.count, sizeof(*model->row_of));
	add_rows(page);
	if (!page->has_selection)
		choose_start(page, code);
}

static void release_annotation(struct page *page)
{
	struct model *model = page->model;

	annotation_deinit(&model->annotation);
	free(model->row_of);
	free(model);
}

static void print_row(FILE *out, const struct page *page, const struct row *row)
{
	const struct model *model = page->model;
	const struct annotated_instruction *all = model->annotation.instructions.items;
	struct annotation_rows rows = model->rows;
	uint32_t source = row->key;

	rows.chosen_jump = page_selected(page)->item;
	if (source)
		print_source_row(out, &rows, row->item, &all[row->item].source.items[source - 1]);
	else
		print_instruction_row(out, &rows, row->item);
}

static size_t hot_rank(const struct annotation *annotation, uint32_t at)
{
	size_t rank = 0;

	while (rank < annotation->hot.count && annotation->hot.items[rank] != at)
		rank++;
	return rank;
}

/* What a narrow screen cuts off the row: its place in the source, and its fields. */
static void preview(FILE *out, const struct page *page, const struct row *row)
{
	const struct annotation *annotation = &((const struct model *)page->model)->annotation;
	const struct annotated_instruction *instruction =
		&annotation->instructions.items[row->item];
	const struct report_options *options = &page->scene->options;
	struct report names = { &annotation->names, .options = options };
	cleanup(places_free) place_list places = code_places(&names, instruction->code);
	autofree char *place = place_text(&places.items[places.count - 1], options->width / 2);
	autofree char *missing = describe_missing_source(annotation, options);

	if (instruction->hot)
		fprintf(out, " Hot line %zu of %zu: ", hot_rank(annotation, row->item) + 1,
			annotation->hot.count);
	fprintf(out, " %s\n", place);
	vec_for_each(name, &instruction->data) {
		fputs(name == instruction->data.items ? " Data: " : ", ", out);
		print_styled(out, options, STYLE_YELLOW,
			     profile_text(page->scene->report.profile, *name));
	}
	if (!instruction->data.count)
		fprintf(out, " %s", missing ?: instruction->text);
	fputc('\n', out);
}

static struct link_to follow(struct page *page, const struct row *row)
{
	const struct model *model = page->model;
	const struct annotation *annotation = &model->annotation;
	const struct annotation_index *index = annotation->index;
	const struct annotated_instruction *instruction =
		&annotation->instructions.items[row->item];
	uint32_t dso = index->functions.rows[annotation->function].dso;

	if (instruction->target != NO_INSTRUCTION) {
		page_move(page, model->row_of[instruction->target]);
		return (struct link_to){};
	}
	table_for_each(id, &index->functions) {
		const struct sampled_function *callee = &index->functions.rows[id];

		if (callee->dso == dso && callee->start &&
		    sampled_function_address(index, id) == instruction->referent_address)
			return (struct link_to){ &annotation_page,
						 code_key(page->scene, callee->code),
						 page->settings };
	}
	return (struct link_to){};
}

static void go_to_hot(struct page *page, int key)
{
	const struct model *model = page->model;
	size_t count = model->annotation.hot.count;
	size_t rank = hot_rank(&model->annotation, page_selected(page)->item);

	if (!count)
		return;
	if (key == 'H' || rank == count)
		rank = 0;
	else
		rank = (rank + (key == PRESS_TAB ? 1 : count - 1)) % count;
	page_move(page, model->row_of[model->annotation.hot.items[rank]]);
}

static bool annotation_key(struct page *page, int key)
{
	const char *toggle = key < PRESS_ERASE ? strchr(TOGGLES, key) : NULL;

	if (!page->shown.count)
		return false;
	if (key == 'H' || key == PRESS_TAB || key == PRESS_BACK_TAB) {
		go_to_hot(page, key);
		return true;
	}
	if (!toggle)
		return key == 'a';
	page->settings ^= 1U << (strlen(TOGGLES) - strlen(toggle));
	page->selection = ROW_KEY(page_selected(page)->item, 0);
	add_rows(page);
	page_arrange(page);
	return true;
}

const struct page_type annotation_page = {
	.name = "Annotate",
	.hints = "Tab next hot  H hottest  Enter follow  s source  t samples  q back  ? help",
	.build = build_annotation,
	.release = release_annotation,
	.print_row = print_row,
	.preview = preview,
	.preview_lines = 2,
	.enter = follow,
	.key = annotation_key,
};
