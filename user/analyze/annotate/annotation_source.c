/* The source lines and inline frames between the instructions of an annotation. */
#include <errno.h>

#include "analyze/annotate/annotation_private.h"
#include "analyze/annotate/source_text.h"
#include "symbols/elf/binary.h"
#include "symbols/symbolize.h"

/* For all the files of one function. */
#define SOURCE_BUDGET (4UL * MAX_SOURCE_BYTES)

struct source_file {
	string_id path;
	/* End of key. */
	int error;
	bool tried;
	struct source_text text;
};

struct source_files {
	struct annotation *annotation;
	struct binary *binary; /* NULL if no text is to be read */
	TABLE(struct source_file) files;
	size_t budget;
	struct source_stamp *stamps; /* by path; read once some file has been */
};

/*
 * Debug information is read by symbolize(), and so in its sandbox: it is given a profile that has
 * one code for each instruction.
 */
static void name_instructions(struct annotation *annotation)
{
	const struct annotation_index *index = annotation->index;
	const struct profile *profile = index->profile;
	const struct sampled_function *function = &index->functions.rows[annotation->function];
	const struct code *sampled = &profile->codes.rows[function->code];
	struct profile *names = &annotation->names;
	struct dso dso = profile->dsos.rows[function->dso];
	struct code key = { .kernel = sampled->kernel };

	dso.name = profile_string(names, profile_text(profile, dso.name));
	dso.build_id = profile_string(names, profile_text(profile, dso.build_id));
	dso.path = profile_string(names, profile_text(profile, dso.path));
	key.dso = table_intern(&names->dsos.table, &dso);
	vec_for_each(instruction, &annotation->instructions) {
		key.offset = function->start + instruction->offset;
		key.ip = sampled->ip - sampled->offset + key.offset;
		table_intern(&names->codes.table, &key);
	}
	symbolize(index->machine, names, &(struct symbolize_options){});
	vec_for_each(instruction, &annotation->instructions) {
		key.offset = function->start + instruction->offset;
		instruction->code = table_find(&names->codes.table, &key);
	}
}

/* Keeps the text only if it can stand for what was compiled. Gives an errno, or 0. */
static int read_file(struct source_files *sources, struct source_file *file)
{
	struct annotation *annotation = sources->annotation;
	const char *path = profile_text(&annotation->names, file->path);
	autoclose int fd = binary_open_source(sources->binary, path);
	int status = fd < 0 ? fd : source_text_read(&file->text, fd, sources->budget);

	if (status < 0)
		return -status;
	sources->budget -= file->text.size;
	if (!sources->stamps)
		sources->stamps = source_stamps(annotation->index->machine, &annotation->names,
						annotation->instructions.items[0].code);

	enum source_match match = source_match(sources->binary, &sources->stamps[file->path], path,
					       fd, file->text.bytes, file->text.size);

	if (match < SOURCE_NEWER) {
		annotation->has_source_text = true;
		annotation->source_match = MAX(annotation->source_match, match);
		return 0;
	}
	source_text_deinit(&file->text);
	if (!annotation->edited_source) {
		annotation->edited_source = file->path;
		annotation->edited_match = match;
	}
	return 0;
}

static char *read_line(struct source_files *sources, const struct frame *frame)
{
	struct annotation *annotation = sources->annotation;

	if (!sources->binary || !frame->file)
		return NULL;

	struct source_file *file = table_get(&sources->files, .path = frame->file);

	if (!take_or(file->tried, true))
		file->error = read_file(sources, file);
	if (file->error && !frame->outer && !annotation->unread_source) {
		annotation->unread_source = frame->file;
		annotation->unread_error = file->error;
	}
	return source_text_line(&file->text, frame->line);
}

typedef VEC(uint32_t) frame_list;

/* Outermost first. */
static void list_frames(frame_list *chain, const struct profile *names, uint32_t frame)
{
	chain->count = 0;
	for (; frame; frame = names->frames.rows[frame].outer)
		vec_push(chain, frame);
	for (size_t i = 0; i < chain->count / 2; i++)
		chain->items[i] = take_or(chain->items[chain->count - 1 - i], chain->items[i]);
}

/* A frame's id stands for its callers too, so two chains agree up to their first difference. */
static void add_rows(struct source_files *sources, bool no_inline)
{
	const struct profile *names = &sources->annotation->names;
	autofree frame_list before = {}, chain = {};

	vec_for_each(instruction, &sources->annotation->instructions) {
		size_t depth = 0;

		list_frames(&chain, names, names->codes.rows[instruction->code].frame);
		chain.count = no_inline ? MIN(chain.count, 1) : chain.count;
		while (depth < MIN(chain.count, before.count) &&
		       chain.items[depth] == before.items[depth])
			depth++;
		/* Back from an inlined function: say again which line this is. */
		if (depth && depth == chain.count && depth < before.count)
			depth--;
		for (; depth < chain.count; depth++) {
			const struct frame *frame = &names->frames.rows[chain.items[depth]];

			if (frame->line || depth)
				vec_push(&instruction->source,
					 (struct source_row){ chain.items[depth], depth,
							      read_line(sources, frame) });
		}
		before = take_or(chain, before);
	}
}

void annotation_add_source(struct annotation *annotation, const struct annotation_options *options)
{
	const struct annotation_index *index = annotation->index;
	struct source_files sources = { .annotation = annotation, .budget = SOURCE_BUDGET };

	name_instructions(annotation);
	if (options->no_source)
		return;
	if (!options->no_source_text)
		sources.binary = machine_binary_of(index->machine, index->profile,
						   index->functions.rows[annotation->function].dso);
	table_init(&sources.files.table, sizeof(struct source_file), sizeof(string_id));
	add_rows(&sources, options->no_inline);
	table_for_each(id, &sources.files)
		source_text_deinit(&sources.files.rows[id].text);
	table_deinit(&sources.files.table);
	free(sources.stamps);
}
