#include "symbols/data/names.h"

#include <string.h>

#include "symbols/code/demangle.h"
#include "symbols/data/allocator.h"
#include "symbols/data/inference.h"
#include "symbols/data/line_id.h"
#include "symbols/data/placement.h"
#include "symbols/elf/binary.h"

/* A file admits every line. Past this many, those that no report can list get only an id. */
#define MAX_QUIET_LINES 4096

struct dso_program {
	struct binary *binary;
	struct program *program;
	bool opened;
	bool run_time; /* the program takes addresses at run time, not the file's own */
};

struct data_naming {
	struct machine *machine;
	struct profile *profile;
	struct dso_program *sources; /* for each dso */
	struct dso_program kernel; /* from BTF, for those of the kernel's dsos that have no DWARF */
	struct inferred **inferred; /* for each code: what it accesses, or NULL */
	uint64_t *positions;	    /* for each code: a mask of its offsets on the line at hand */
	enum code_role *roles;	    /* for each code */
	bool *wanted;		    /* for each line */
};

static struct dso_program *source_of(struct data_naming *naming, uint32_t dso)
{
	bool kernel = naming->profile->dsos.rows[dso].kind == DSO_KERNEL;
	struct dso_program *source = &naming->sources[dso];

	if (dso && !source->opened) {
		source->opened = true;
		source->binary = machine_binary_of(naming->machine, naming->profile, dso);
		if (source->binary)
			source->program = dwarf_program_create(source->binary, kernel);
	}
	if (!kernel || source->program)
		return source;
	if (!naming->kernel.opened && machine_runs_this_kernel(naming->machine))
		naming->kernel.program = btf_program_create(naming->machine, KERNEL_BTF);
	naming->kernel.opened = naming->kernel.run_time = true;
	return &naming->kernel;
}

static void choose_lines(struct data_naming *naming)
{
	const struct profile *profile = naming->profile;

	table_for_each(id, &profile->accesses) {
		const struct access *access = &profile->accesses.rows[id];

		if (profile->lines.count <= MAX_QUIET_LINES || access_signs(access) ||
		    access->mem_class & MEM_CONTENDED)
			naming->wanted[access->line] = true;
	}
}

static int compare_codes(const void *left, const void *right, void *context)
{
	const struct profile *profile = context;
	const struct code *a = &profile->codes.rows[*(const uint32_t *)left];
	const struct code *b = &profile->codes.rows[*(const uint32_t *)right];

	return COMPARE(a->dso, b->dso) ?: COMPARE(a->offset, b->offset);
}

/* In order of address, so that each function is analysed once. */
static void infer_codes(struct data_naming *naming, uint32_t *codes, size_t count)
{
	struct inference *inference = NULL;
	const struct code *last = NULL;

	qsort_r(codes, count, sizeof(*codes), compare_codes, naming->profile);
	for (size_t i = 0; i < count; i++) {
		const struct code *code = &naming->profile->codes.rows[codes[i]];
		struct dso_program *source = source_of(naming, code->dso);
		uint64_t address = source->run_time ? code->ip : code->address;
		struct inferred inferred;

		if (!source->program || !address)
			continue;
		if (!inference || last->dso != code->dso || !inference_covers(inference, address)) {
			inference_destroy(inference);
			inference = inference_create(source->program, address);
			last = code;
		}
		if (inference && infer_access(inference, address, &inferred))
			naming->inferred[codes[i]] =
				memcpy(xcalloc(1, sizeof(inferred)), &inferred, sizeof(inferred));
	}
	inference_destroy(inference);
}

static void infer_routes(struct data_naming *naming)
{
	const struct profile *profile = naming->profile;
	autofree bool *listed = xcalloc(profile->codes.count + 1, sizeof(*listed));
	autofree VEC(uint32_t) codes = {};

	table_for_each(id, &profile->accesses) {
		const struct access *access = &profile->accesses.rows[id];
		const struct line *line = &profile->lines.rows[access->line];

		if (!naming->wanted[access->line] || listed[access->code] ||
		    (line->dso && line->space != SPACE_KERNEL))
			continue;
		listed[access->code] = true;
		vec_push(&codes, access->code);
	}
	if (codes.count && profile_arch(profile)->decode)
		infer_codes(naming, codes.items, codes.count);
}

/* The variables on a line. */
struct globals {
	VEC(char *) names; /* demangled symbols, which the placement points to */
	const char *first;
	uint64_t offset; /* of the line in the first; 0 if that starts on the line */
};

static void globals_deinit(struct globals *globals)
{
	vec_for_each(name, &globals->names)
		free(*name);
	vec_free(&globals->names);
}

static bool find_symbol(struct data_naming *naming, const struct line *line, int64_t position,
			struct globals *globals, struct bare_symbol *found)
{
	bool kernel = line->space == SPACE_KERNEL;
	uint64_t address = kernel ? line->address : line->dso_address;
	struct binary *binary = naming->sources[line->dso].binary;
	struct elf_symbol symbol;

	if (kernel ? !machine_kernel_symbol(naming->machine, address + position, &symbol)
		   : !binary || !binary_symbol(binary, address + position, &symbol))
		return false;
	if (symbol.size > MAX_TYPE_SIZE || address + position - symbol.address >= symbol.size)
		return false;
	*found = (struct bare_symbol){ .name = *vec_push(&globals->names, demangle(symbol.name)),
				       .start = symbol.address - address,
				       .size = symbol.size };
	return true;
}

static void place_globals(struct data_naming *naming, struct placement *placement,
			  struct globals *globals)
{
	const struct line *line = &naming->profile->lines.rows[placement->line];
	struct dso_program *source = source_of(naming, line->dso);
	uint64_t address = source->run_time ? line->address : line->dso_address;
	struct program *program = address ? source->program : NULL;
	struct bare_symbol symbol;
	struct variable variable;

	for (int64_t at = 0; line->dso && at < profile_line_size(naming->profile); at++) {
		if (program && program->ops->variable(program, address + at, &variable))
			place_variable(placement, &variable, address);
		else if (find_symbol(naming, line, at, globals, &symbol))
			place_symbol(placement, &symbol);
		else
			continue;

		const struct placed_object *object =
			&placement->objects.items[placement->objects.count - 1];

		if (!globals->first) {
			int64_t start =
				object->route.count ? object->route.hops[0].start : object->start;

			globals->first = object->symbol.name ?: object->route.root.name;
			globals->offset = MAX(-start, 0);
		}
		at = MAX(at, object->end - 1);
	}
}

/* The second line of a straddling access has only its tail, from offset 0. */
static int64_t access_start(const struct access *access, const struct code *code)
{
	if (!access->offset && access->size && access->size < code->access_size)
		return (int64_t)access->size - code->access_size;
	return access->offset;
}

/* What the access's own code says that it touched, or NULL. */
static const struct route *own_route(const struct data_naming *naming, const struct access *access)
{
	const struct inferred *inferred = naming->inferred[access->code];
	int64_t start = access_start(access, &naming->profile->codes.rows[access->code]);

	return inferred ? inferred_route(inferred, start, naming->positions[access->code]) : NULL;
}

static void place_pointees(struct data_naming *naming, struct placement *placement,
			   const struct line_accesses *accesses)
{
	const struct access *rows = naming->profile->accesses.rows;
	const struct code *codes = naming->profile->codes.rows;
	bool in_use = false;

	for (size_t i = 0; i < accesses->count; i++)
		naming->positions[rows[accesses->ids[i]].code] = 0;
	for (size_t i = 0; i < accesses->count; i++) {
		const struct access *access = &rows[accesses->ids[i]];

		naming->positions[access->code] |= 1ULL << access->offset % MAX_LINE_SIZE;
		in_use |= naming->roles[access->code] == CODE_OF_PROGRAM;
	}
	for (size_t i = 0; i < accesses->count; i++) {
		const struct access *access = &rows[accesses->ids[i]];
		const struct route *route = own_route(naming, access);

		/* An allocator's types describe a block while it is free, not the program's data.
		 */
		if (route && !(in_use && naming->roles[access->code] == CODE_OF_ALLOCATOR))
			place_inferred(placement, route, access_start(access, &codes[access->code]),
				       access->seen[SEEN_SAMPLES]);
	}
	for (size_t i = 0; i < accesses->count; i++) {
		const struct access *access = &rows[accesses->ids[i]];

		if (access->kind == ACCESS_STORE && !own_route(naming, access))
			placement_check_store(placement, access->offset,
					      codes[access->code].access_size,
					      access->seen[SEEN_SAMPLES]);
	}
}

static void name_accesses(struct data_naming *naming, struct placement *placement,
			  const struct line_accesses *accesses)
{
	struct profile *profile = naming->profile;

	place_pointees(naming, placement, accesses);
	placement_drop_conflicts(placement);
	for (size_t i = 0; i < accesses->count; i++) {
		struct access *access = &profile->accesses.rows[accesses->ids[i]];

		if (access->offset < MAX_LINE_SIZE)
			access->field = placement_name(
				placement, access->offset,
				access->size ?: profile->codes.rows[access->code].access_size,
				access->seen[SEEN_SAMPLES]);
	}
	placement_finish(placement);
}

/* Such names came from the live process, and no file can give them again. */
static bool is_named_by_runtime(const struct profile *profile, const struct line_accesses *accesses)
{
	for (size_t i = 0; i < accesses->count; i++)
		if (field_is_from_runtime(
			    &profile->fields.rows[profile->accesses.rows[accesses->ids[i]].field]))
			return true;
	return false;
}

static void name_line(struct data_naming *naming, const struct line_accesses *accesses)
{
	cleanup(placement_deinit) struct placement placement = { .profile = naming->profile,
								 .line = accesses->line };
	cleanup(globals_deinit) struct globals globals = {};

	if (!is_named_by_runtime(naming->profile, accesses)) {
		place_globals(naming, &placement, &globals);
		if (naming->wanted[accesses->line])
			name_accesses(naming, &placement, accesses);
	}
	naming->profile->lines.rows[accesses->line].id =
		line_id(naming->profile, accesses, globals.first, globals.offset);
}

/* Sorts the accesses by line, by counting. */
static void name_lines(struct data_naming *naming)
{
	const struct profile *profile = naming->profile;
	autofree uint32_t *starts = xcalloc(profile->lines.count + 2, sizeof(*starts));
	autofree uint32_t *ids = xcalloc(profile->accesses.count + 1, sizeof(*ids));

	table_for_each(id, &profile->accesses)
		starts[profile->accesses.rows[id].line]++;
	for (uint32_t line = 1; line <= profile->lines.count + 1; line++)
		starts[line] += starts[line - 1];
	table_for_each(id, &profile->accesses)
		ids[--starts[profile->accesses.rows[id].line]] = id;
	table_for_each(line, &profile->lines)
		name_line(naming, &(struct line_accesses){ line, ids + starts[line],
							   starts[line + 1] - starts[line] });
}

static void source_close(struct dso_program *source)
{
	if (source->program)
		source->program->ops->destroy(source->program);
}

void name_data(struct machine *machine, struct profile *profile)
{
	autofree struct dso_program *sources = xcalloc(profile->dsos.count + 1, sizeof(*sources));
	autofree struct inferred **inferred = xcalloc(profile->codes.count + 1, sizeof(*inferred));
	autofree uint64_t *positions = xcalloc(profile->codes.count + 1, sizeof(*positions));
	autofree bool *wanted = xcalloc(profile->lines.count + 1, sizeof(*wanted));
	autofree enum code_role *roles = code_roles(profile);
	struct data_naming naming = { .machine = machine,
				      .profile = profile,
				      .sources = sources,
				      .inferred = inferred,
				      .positions = positions,
				      .roles = roles,
				      .wanted = wanted };

	choose_lines(&naming);
	infer_routes(&naming);
	name_lines(&naming);

	table_for_each(id, &profile->codes)
		free(inferred[id]);
	table_for_each(id, &profile->dsos)
		source_close(&sources[id]);
	source_close(&naming.kernel);
}
