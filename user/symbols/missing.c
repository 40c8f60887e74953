#include "symbols/missing.h"

#include "base/sentence.h"
#include "base/text.h"
#include "symbols/machine/machine_private.h"

/* Nearly every run has a few samples in a library without debug information. */
#define LEAST_SAMPLES 10
#define LEAST_SHARE 0.05

enum lack {
	LACK_NOTHING,
	LACK_TYPES,
	LACK_LINES,
	LACK_SYMBOLS,
	LACK_COUNT,
};

/* The samples of one kind, by the file that should name them and by what they lack. */
struct tally {
	const struct profile *profile;
	double (*samples)[LACK_COUNT];
	double total;
};

/* The linker wrote it, so no debug information describes it or the slot that it reads. */
static bool is_stub(const struct profile *profile, const struct code *code)
{
	return strstr(profile_text(profile, code->symbol), "@plt");
}

static enum lack lack_of_code(const struct profile *profile, const struct code *code)
{
	if (is_stub(profile, code))
		return LACK_NOTHING;
	if (!code->frame)
		return LACK_SYMBOLS;
	return profile->frames.rows[code->frame].file ? LACK_NOTHING : LACK_LINES;
}

static enum lack lack_of_data(const struct profile *profile, const struct access *access,
			      uint32_t dso)
{
	bool named = profile->fields.rows[access->field].type ||
		     is_stub(profile, &profile->codes.rows[access->code]);

	return !named && profile->dsos.rows[dso].types != TYPES_PRESENT ? LACK_TYPES : LACK_NOTHING;
}

static void add_code(struct tally *tally, uint32_t id, enum lack of_data, uint64_t samples)
{
	const struct code *code = &tally->profile->codes.rows[id];

	tally->samples[code->dso][MAX(lack_of_code(tally->profile, code), of_data)] += samples;
}

/* Only accesses that show sharing count, since no report lists the others. */
static void tally_accesses(struct tally *tally)
{
	const struct profile *profile = tally->profile;

	table_for_each(id, &profile->accesses) {
		const struct access *access = &profile->accesses.rows[id];
		uint32_t runs = profile->codes.rows[access->code].dso;
		uint32_t holds = profile->lines.rows[access->line].dso ?: runs;
		enum lack of_data = lack_of_data(profile, access, holds);
		uint64_t samples = access->mem_class & MEM_CONTENDED ? access->seen[SEEN_SAMPLES]
								     : access_signs(access);

		tally->total += samples;
		add_code(tally, access->code, holds == runs ? of_data : LACK_NOTHING, samples);
		add_code(tally, profile->stacks.rows[access->stack].code, LACK_NOTHING, samples);
		if (holds != runs)
			tally->samples[holds][of_data] += samples;
	}
}

static void tally_hits(struct tally *tally)
{
	table_for_each(id, &tally->profile->hits) {
		const struct hit *hit = &tally->profile->hits.rows[id];

		tally->total += hit->samples;
		add_code(tally, hit->code, LACK_NOTHING, hit->samples);
	}
}

static void tally_branches(struct tally *tally)
{
	table_for_each(id, &tally->profile->branches) {
		const struct branch *branch = &tally->profile->branches.rows[id];

		tally->total += branch->count;
		add_code(tally, branch->from, LACK_NOTHING, branch->count);
	}
}

/* What most of the file's samples lack, if enough of them lack anything. */
static enum lack main_lack(const struct tally *tally, uint32_t dso)
{
	const double *samples = tally->samples[dso];
	enum dso_types types = tally->profile->dsos.rows[dso].types;
	enum lack most = LACK_TYPES;
	double sum = 0;

	for (enum lack lack = LACK_TYPES; lack < LACK_COUNT; lack++) {
		sum += samples[lack];
		most = samples[lack] >= samples[most] ? lack : most;
	}
	/* Stubs and assembly have no lines, even in a file that has all its debug information. */
	if (types == TYPES_PRESENT || (types == TYPES_UNKNOWN && sum < samples[LACK_NOTHING]))
		return LACK_NOTHING;
	return sum >= MAX(LEAST_SAMPLES, LEAST_SHARE * tally->total) ? most : LACK_NOTHING;
}

static bool is_packaged(const char *path)
{
	const char *rest = starts_with(path, "/usr/") ? path + strlen("/usr") : path;

	return starts_with(rest, "/lib") || starts_with(rest, "/bin/") ||
	       starts_with(rest, "/sbin/");
}

static const char *how_to_build(const struct dso *dso)
{
	if (dso->language == LANGUAGE_GO)
		return "without -s and -w in -ldflags";
	if (dso->language == LANGUAGE_RUST)
		return "with debug = true in Cargo's [profile.release] (line-tables-only has no types)";
	return "with -g";
}

/* `binary` is NULL if the file was not found. */
static void add_remedy(struct sentence *text, const struct dso *dso, const char *path,
		       const struct binary *binary)
{
	const char *link = binary ? binary->debug_files.missing : NULL;

	sentence_add(text, ": give %s",
		     binary && binary->has_code ? "" : "that very executable and ");
	sentence_add(text, "its debug file%s%s with --symfs FOLDER%s, ", link ? " " : "",
		     link ?: "", dso->build_id ? " or --debuginfod" : "");
	/* In a container, one's own program is often installed in those folders too. */
	if (is_packaged(path))
		sentence_add(text, "install the distribution's debug package for it, ");
	sentence_add(text, "or build it %s and keep its debug information.", how_to_build(dso));
}

static void warn_of(struct machine *machine, const struct profile *profile, uint32_t id,
		    enum lack lack)
{
	static const char *const lacking[] = { [LACK_TYPES] = "data names",
					       [LACK_LINES] = "source lines or types",
					       [LACK_SYMBOLS] = "names" };
	const struct dso *dso = &profile->dsos.rows[id];
	struct image *image = machine_image_of(machine, profile, id);
	struct sentence text = {};

	if (take_or(image->reported, true))
		return;

	struct binary *binary = image_binary(image);

	if (binary)
		binary_find_debug_files(binary);

	sentence_add(&text, "no %s for %s", lacking[lack], image->path);
	if (dso->build_id)
		sentence_add(&text, " (build-id %s)", profile_text(profile, dso->build_id));
	if (binary || dso->build_id || dso->fingerprint)
		add_remedy(&text, dso, image->path, binary);
	else
		sentence_add(&text,
			     ": the profile cannot tell it from another build; record it again.");

	autofree char *message = sentence_finish(&text);

	search_warn(&machine->search, "%s", message);
}

void warn_of_missing_names(struct machine *machine, const struct profile *profile)
{
	static void (*const kinds[])(struct tally * tally) = { tally_accesses, tally_hits,
							       tally_branches };

	for (size_t kind = 0; kind < ARRAY_SIZE(kinds); kind++) {
		autofree void *samples =
			xcalloc(profile->dsos.count + 1UL, sizeof(double[LACK_COUNT]));
		struct tally tally = { profile, samples, 0 };

		kinds[kind](&tally);
		table_for_each(id, &profile->dsos) {
			enum lack lack = main_lack(&tally, id);

			if (lack && profile->dsos.rows[id].kind == DSO_FILE)
				warn_of(machine, profile, id, lack);
		}
	}
}
