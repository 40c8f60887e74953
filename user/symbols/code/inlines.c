#include "symbols/code/inlines.h"

#include <dwarf.h>

#include "symbols/code/demangle.h"
#include "symbols/elf/binary_private.h"
#include "symbols/elf/entries.h"
#include "symbols/elf/gotable.h"

#define MAX_NESTING 512

/* A function that has code, or one place where a function was inlined. */
struct inline_scope {
	Dwarf_Die die;
	uint32_t outer; /* the scope that it was inlined into, counted from 1; or 0 */
};

struct unit_scopes {
	Dwarf_CU *key;
	Dwarf_Die skeleton; /* has the line table */
	const char *directory;
	VEC(struct inline_scope) scopes;
	struct intervals index;
	/*
	 * The rows of a function that the linker discarded start at 0, and libdw sorts them in
	 * among those of real code. Below this address a row may be either's.
	 */
	uint64_t discarded_end;
};

/* The profile's string for some text in the file, found again by that text's address. */
struct known_text {
	const char *text;
	string_id id;
};

/* What holds for any profile. */
struct code_index {
	TABLE(struct unit_scopes) units;
	struct go_table go;
	bool go_sought, has_go;
};

struct inlines {
	struct binary *binary;
	struct code_index *index;
	struct profile *profile;
	TABLE(struct known_text) texts;
};

struct source_place {
	string_id file;
	uint32_t line;
};

static void code_index_destroy(void *state)
{
	struct code_index *index = state;

	table_for_each(id, &index->units) {
		vec_free(&index->units.rows[id].scopes);
		intervals_deinit(&index->units.rows[id].index);
	}
	table_deinit(&index->units.table);
	free(index);
}

static struct code_index *code_index_of(struct binary *binary)
{
	Elf *elf = binary_open_names(binary);
	struct code_index *index = binary->names.code_index.state;

	if (!index) {
		index = xcalloc(1, sizeof(*index));
		table_init(&index->units.table, sizeof(struct unit_scopes), sizeof(Dwarf_CU *));
		binary->names.code_index = (struct derived){ index, code_index_destroy };
	}
	if (elf && !take_or(index->go_sought, true)) {
		index->has_go = go_table_of_elf(&index->go, elf);
		if (index->has_go)
			go_table_find_trees(&index->go, elf);
	}
	return index;
}

struct inlines *inlines_create(struct binary *binary, struct profile *profile)
{
	struct inlines *inlines = xcalloc(1, sizeof(*inlines));

	*inlines = (struct inlines){ binary, code_index_of(binary), .profile = profile };
	table_init(&inlines->texts.table, sizeof(struct known_text), sizeof(const char *));
	return inlines;
}

void inlines_destroy(struct inlines *inlines)
{
	table_deinit(&inlines->texts.table);
	free(inlines);
}

static void note_if_discarded(struct unit_scopes *unit, Dwarf_Die *function)
{
	Dwarf_Addr start, end;

	if (!dwarf_lowpc(function, &start) && !start && !dwarf_highpc(function, &end))
		unit->discarded_end = MAX(unit->discarded_end, end + 1);
}

static bool may_hold_code(int tag, unsigned int flags)
{
	return tag == DW_TAG_inlined_subroutine || flags & (ENTRY_HAS_CODE | ENTRY_HAS_CHILDREN);
}

static void index_scopes(const struct units *units, struct unit_scopes *unit, Dwarf_Die *top)
{
	cleanup(entry_scan_deinit) struct entry_scan scan;
	uint32_t around[MAX_NESTING + 1] = {}; /* the scope of the entries at each depth */

	entry_scan_init(&scan, top, may_hold_code, MAX_NESTING - 1);
	while (entry_scan_next(&scan)) {
		bool inlined = scan.tag == DW_TAG_inlined_subroutine;
		uint32_t outer = around[scan.depth], *inner = &around[scan.depth + 1];

		*inner = outer;
		if (!inlined && !(scan.tag == DW_TAG_subprogram && scan.flags & ENTRY_HAS_CODE))
			continue;
		if (units_add_ranges(units, &scan.die, &unit->index, unit->scopes.count + 1) ||
		    inlined) {
			vec_push(&unit->scopes,
				 (struct inline_scope){ scan.die, inlined ? outer : 0 });
			*inner = unit->scopes.count;
		} else {
			note_if_discarded(unit, &scan.die);
		}
	}
}

static const char *string_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static struct unit_scopes *unit_at(struct inlines *inlines, uint64_t address)
{
	Dwarf_Die die, skeleton;
	struct unit_scopes *unit;

	if (!binary_unit_and_skeleton(inlines->binary, address, &die, &skeleton))
		return NULL;
	unit = table_get(&inlines->index->units, .key = die.cu);
	if (!unit->skeleton.addr) {
		unit->skeleton = skeleton;
		unit->directory = string_of(&skeleton, DW_AT_comp_dir);
		index_scopes(&inlines->binary->names.units, unit, &die);
		intervals_seal(&unit->index);
	}
	return unit;
}

string_id inlines_name(struct inlines *inlines, const char *name)
{
	struct known_text *known = table_get(&inlines->texts, .text = name);

	if (name && !known->id) {
		autofree char *plain = demangle(name);

		known->id = profile_string(inlines->profile, plain);
	}
	return known->id;
}

static string_id path_string(struct inlines *inlines, const char *directory, const char *file)
{
	struct known_text *known = table_get(&inlines->texts, .text = file);
	size_t length = directory ? strlen(directory) : 0;

	if (!file || known->id)
		return known->id;

	/* libdw has already joined some names to the directory, which may itself be relative. */
	bool whole = !length || file[0] == '/' ||
		     (!strncmp(file, directory, length) && file[length] == '/');
	autofree char *path = whole ? xstrdup(file) : xasprintf("%s/%s", directory, file);

	return known->id = profile_string(inlines->profile, path);
}

static struct source_place place_of_address(struct inlines *inlines, struct unit_scopes *unit,
					    uint64_t address)
{
	Dwarf_Line *row = unit ? dwarf_getsrc_die(&unit->skeleton, address) : NULL;
	int line;

	if (row && address >= unit->discarded_end && !dwarf_lineno(row, &line))
		return (struct source_place){
			path_string(inlines, unit->directory, dwarf_linesrc(row, NULL, NULL)), line
		};
	return (struct source_place){};
}

static struct source_place place_of_call(struct inlines *inlines, struct unit_scopes *unit,
					 Dwarf_Die *call)
{
	Dwarf_Attribute attribute;
	struct source_place place = {};
	Dwarf_Files *files;
	Dwarf_Word number;

	if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &number))
		place.line = number;
	if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &number) &&
	    !dwarf_getsrcfiles(&unit->skeleton, &files, NULL))
		place.file = path_string(inlines, unit->directory,
					 dwarf_filesrc(files, number, NULL, NULL));
	return place;
}

/*
 * A mangled name has the namespace and the parameters; gcc leaves it out of the DWARF of a static
 * function. A symbol is the name that callers know, unless it is a clone's: "parse.cold".
 */
static string_id function_name(struct inlines *inlines, Dwarf_Die *die, const char *symbol)
{
	const char *linkage =
		string_of(die, DW_AT_linkage_name) ?: string_of(die, DW_AT_MIPS_linkage_name);

	if (linkage && is_mangled(linkage))
		return inlines_name(inlines, linkage);
	if (symbol && !strchr(symbol, '.'))
		return inlines_name(inlines, symbol);
	if (symbol && is_mangled(symbol) && !strstr(symbol, "..")) {
		autofree char *original = xstrndup(symbol, strcspn(symbol, "."));
		autofree char *plain = demangle(original);

		return profile_string(inlines->profile, plain);
	}
	return inlines_name(inlines, string_of(die, DW_AT_name) ?: symbol);
}

/* Frames are added outermost first, because a row may refer only to earlier ones. */
static uint32_t frame_of_scope(struct inlines *inlines, struct unit_scopes *unit, uint32_t id,
			       struct source_place place, const char *symbol)
{
	struct inline_scope *scope = &unit->scopes.items[id - 1];
	uint32_t outer = 0;

	if (scope->outer)
		outer = frame_of_scope(inlines, unit, scope->outer,
				       place_of_call(inlines, unit, &scope->die), symbol);

	string_id function = function_name(inlines, &scope->die, scope->outer ? NULL : symbol);

	return table_id(&inlines->profile->frames, function, place.file, place.line, outer, false);
}

static uint32_t go_frame(struct inlines *inlines, uint64_t address)
{
	struct go_frame frames[MAX_GO_FRAMES];
	struct code_index *index = inlines->index;
	uint32_t frame = 0;

	for (int i = index->has_go ? go_table_frames(&index->go, address, frames) : 0; i--;) {
		string_id function = inlines_name(inlines, frames[i].function);
		string_id file = path_string(inlines, NULL, frames[i].file);

		frame = table_id(&inlines->profile->frames, .function = function, .file = file,
				 .line = frames[i].line, .outer = frame);
	}
	return frame;
}

uint32_t inlines_frame(struct inlines *inlines, uint64_t address, const char *symbol)
{
	struct unit_scopes *unit = unit_at(inlines, address);
	struct source_place place = place_of_address(inlines, unit, address);
	uint64_t scope;

	if (unit && intervals_find(&unit->index, address, &scope))
		return frame_of_scope(inlines, unit, scope, place, symbol);

	uint32_t go = go_frame(inlines, address);

	if (go || (!symbol && !place.file))
		return go;

	string_id function = inlines_name(inlines, symbol);

	return table_id(&inlines->profile->frames, function, place.file, place.line, 0, false);
}
