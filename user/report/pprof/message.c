#include "report/pprof/message.h"

#include <limits.h>
#include <zlib.h>

#include "base/diag.h"

#define GZIP_WINDOW (MAX_WBITS + 16)

void pprof_init(struct pprof *pprof, const struct report *report)
{
	*pprof = (struct pprof){ .report = report, .message = PPROF__PROFILE__INIT };
	profile_init(&pprof->strings);
	table_init(&pprof->codes.table, sizeof(uint32_t), sizeof(uint32_t));
	table_init(&pprof->dsos.table, sizeof(uint32_t), sizeof(uint32_t));
	table_init(&pprof->functions.table, sizeof(struct pprof_function),
		   sizeof(struct pprof_function));
}

void pprof_deinit(struct pprof *pprof)
{
	vec_for_each(block, &pprof->memory)
		free(*block);
	vec_free(&pprof->memory);
	profile_deinit(&pprof->strings);
	table_deinit(&pprof->codes.table);
	table_deinit(&pprof->dsos.table);
	table_deinit(&pprof->functions.table);
}

void *pprof_allocate(struct pprof *pprof, size_t count, size_t size)
{
	return *vec_push(&pprof->memory, xcalloc(count ?: 1, size));
}

int64_t pprof_string(struct pprof *pprof, const char *text)
{
	return profile_string(&pprof->strings, text);
}

static int64_t copy_string(struct pprof *pprof, string_id id)
{
	return pprof_string(pprof, profile_text(pprof->report->profile, id));
}

uint64_t pprof_location(struct pprof *pprof, uint32_t code)
{
	return table_intern(&pprof->codes.table, &code);
}

static void add_lines(struct pprof *pprof, Pprof__Location *location, uint32_t code)
{
	const struct report *report = pprof->report;
	cleanup(chain_deinit) struct chain chain = {};

	chain_add_code(&chain, report->profile, code,
		       &(struct chain_options){ .no_inline = report->options->no_inline });
	location->lines = pprof_allocate(pprof, chain.count, sizeof(*location->lines));
	vec_for_each(link, &chain) {
		struct spot spot = link_spot(report->profile, link);
		autofree char *name = link_function(report, link);
		Pprof__Line *line = pprof_new(pprof, Line, LINE);

		if (report->options->no_source)
			spot.file = spot.line = 0;
		line->function = table_id(&pprof->functions, .name = pprof_string(pprof, name),
					  .file = copy_string(pprof, spot.file));
		line->line = spot.line;
		location->lines[location->n_lines++] = line;
	}
}

/*
 * A file is mapped whole at address 0, so that profiles of many runs and hosts agree. Code that has
 * no name gets no line, which leaves a reader free to name it from the build-id.
 */
static Pprof__Location *location_message(struct pprof *pprof, uint32_t id)
{
	const struct profile *profile = pprof->report->profile;
	const struct code *code = &profile->codes.rows[pprof->codes.rows[id]];
	bool named = code->frame || code->symbol;
	bool in_file = code->dso && profile->dsos.rows[code->dso].kind == DSO_FILE;
	Pprof__Location *location = pprof_new(pprof, Location, LOCATION);

	location->id = id;
	location->mapping = table_intern(&pprof->dsos.table, &code->dso);
	if (!pprof->report->options->hide_addresses || (in_file && !named))
		location->address = code->offset;
	if (named)
		add_lines(pprof, location, pprof->codes.rows[id]);
	return location;
}

static Pprof__Mapping *mapping_message(struct pprof *pprof, uint32_t id)
{
	const struct dso *dso = &pprof->report->profile->dsos.rows[pprof->dsos.rows[id]];
	Pprof__Mapping *mapping = pprof_new(pprof, Mapping, MAPPING);

	mapping->id = id;
	mapping->path =
		copy_string(pprof, dso->path ?: dso->name) ?: pprof_string(pprof, "[unknown]");
	mapping->build_id = copy_string(pprof, dso->build_id);
	return mapping;
}

static void widen_mapping(Pprof__Mapping *mapping, const Pprof__Location *location)
{
	mapping->limit = MAX(mapping->limit, MIN(location->address, UINT64_MAX - 1) + 1);
	mapping->has_functions |= location->n_lines > 0;
	mapping->has_lines |= location->n_lines && location->lines[0]->line;
	mapping->has_files = mapping->has_inline_frames = mapping->has_lines;
}

static Pprof__Function *function_message(struct pprof *pprof, uint32_t id)
{
	Pprof__Function *function = pprof_new(pprof, Function, FUNCTION);

	function->id = id;
	function->name = pprof->functions.rows[id].name;
	function->file = pprof->functions.rows[id].file;
	return function;
}

/* Fills a repeated field with a message for each id of a table. */
#define FILL(field, ids, make)                                                        \
	do {                                                                          \
		message->n_##field = (ids)->count;                                    \
		message->field = pprof_allocate(pprof, (ids)->count, sizeof(void *)); \
		table_for_each(id, ids)                                               \
			message->field[id - 1] = make(pprof, id);                     \
	} while (0)

static void add_tables(struct pprof *pprof)
{
	Pprof__Profile *message = &pprof->message;

	FILL(locations, &pprof->codes, location_message);
	FILL(mappings, &pprof->dsos, mapping_message);
	FILL(functions, &pprof->functions, function_message);
	for (size_t i = 0; i < message->n_locations; i++)
		widen_mapping(message->mappings[message->locations[i]->mapping - 1],
			      message->locations[i]);

	message->n_strings = profile_string_count(&pprof->strings) + 1;
	message->strings = pprof_allocate(pprof, message->n_strings, sizeof(char *));
	for (size_t id = 0; id < message->n_strings; id++)
		message->strings[id] = (char *)profile_text(&pprof->strings, id);
}

static int write_gzip(FILE *out, uint8_t *bytes, size_t size)
{
	z_stream stream = { .next_in = bytes, .avail_in = size };
	uint8_t buffer[1 << 14];
	int status = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW,
				  MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);

	while (status == Z_OK) {
		stream.next_out = buffer;
		stream.avail_out = sizeof(buffer);
		status = deflate(&stream, Z_FINISH);
		fwrite(buffer, 1, sizeof(buffer) - stream.avail_out, out);
	}
	deflateEnd(&stream);
	return status == Z_STREAM_END ? 0 : fail("cannot compress the profile: %s", zError(status));
}

int pprof_write(struct pprof *pprof, FILE *out)
{
	add_tables(pprof);

	size_t size = pprof__profile__get_packed_size(&pprof->message);

	if (size > INT_MAX)
		return fail("the profile is over pprof's limit of 2 GB. Lower --max-stack");

	autofree uint8_t *bytes = xcalloc(size + 1, 1);

	return write_gzip(out, bytes, pprof__profile__pack(&pprof->message, bytes));
}
