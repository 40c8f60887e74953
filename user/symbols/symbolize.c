#include "symbols/symbolize.h"

#include "profile/kinds.h"
#include "symbols/code/codes.h"
#include "symbols/code/name_cache.h"
#include "symbols/data/coverage.h"
#include "symbols/data/names.h"
#include "symbols/worker.h"

#define MAX_WORKER_RUNS 12
#define MAX_MISSING_NAMED 3

static void name_everything(struct machine *machine, struct profile *profile)
{
	name_codes(machine, profile);
	measure_accesses(machine, profile);
	name_data(machine, profile);
	note_type_coverage(machine, profile);
}

enum dso_use {
	USE_CODE = 1 << 0, /* it has codes without names */
	USE_DATA = 1 << 1, /* it has lines, or the codes of accesses */
};

/* A mask of enum dso_use for each dso. */
static uint8_t *find_uses(const struct profile *profile)
{
	uint8_t *uses = xcalloc(profile->dsos.count + 1, sizeof(*uses));

	table_for_each(id, &profile->codes)
		if (!code_is_named(&profile->codes.rows[id]))
			uses[profile->codes.rows[id].dso] |= USE_CODE;
	table_for_each(id, &profile->lines)
		uses[profile->lines.rows[id].dso] |= USE_DATA;
	table_for_each(id, &profile->accesses)
		uses[profile->codes.rows[profile->accesses.rows[id].code].dso] |= USE_DATA;
	return uses;
}

struct missing {
	char *names;
	unsigned int count;
};

static void note_missing(struct missing *missing, struct image *image)
{
	if (image->reported || image->kind != DSO_FILE)
		return;
	image->reported = true;
	if (missing->count++ < MAX_MISSING_NAMED) {
		autofree char *before = missing->names;

		missing->names = xasprintf("%s%s%s", before ?: "", before ? ", " : "", image->path);
	}
}

static void report_missing(struct machine *machine, struct missing *missing)
{
	autofree char *names = missing->names;
	autofree char *more =
		missing->count > MAX_MISSING_NAMED
			? xasprintf(" and %u more", missing->count - MAX_MISSING_NAMED)
			: NULL;

	if (names)
		search_warn(
			&machine->search, "no names for %s%s: %s", names, more ?: "",
			machine->live
				? "unreadable, or deleted or changed before it could be read."
				: "not found, or not the build that was recorded. --symfs DIR says where copies are.");
}

/* Opens, with our privileges, all that the parsers will read. False if there is nothing to do. */
static bool open_files(struct worker_job *job, bool saved)
{
	struct profile *profile = job->profile;
	autofree uint8_t *uses = find_uses(profile);
	struct missing missing = {};
	bool needed = profile->lines.count;

	table_for_each(dso, &profile->dsos) {
		if (uses[dso] && profile->dsos.rows[dso].kind == DSO_KERNEL && !saved) {
			kernel_prepare(&job->machine->kernel);
			profile->dsos.rows[dso].kernel_text =
				kernel_text_address(&job->machine->kernel);
			needed = true;
		}

		struct image *image = machine_image_of(job->machine, profile, dso);

		if (!image)
			continue;
		image_revalidate(image);
		/* It may be the worker that failed, and not the file. */
		if (image->fd >= 0 && !image->binary)
			image_rest(image);
		image->names_data = uses[dso] & USE_DATA;
		if (image_binary(image))
			binary_find_debug_files(image->binary);
		image_describe(image, &profile->dsos.rows[dso]);
		if (image->binary || image->kind == DSO_JIT) {
			vec_push(&job->images, image);
			needed |= uses[dso];
		} else if (uses[dso] & USE_CODE && !saved) {
			note_missing(&missing, image);
		}
	}
	report_missing(job->machine, &missing);
	return needed;
}

static void limit_depth(const struct worker_job *job, enum binary_depth most)
{
	vec_for_each(image, &job->images)
		if ((*image)->binary)
			(*image)->binary->depth = MAX((*image)->depth, most);
}

/* False if the file was not being read, so that the failure was not its fault. */
static bool demote(struct image *image, const char *cause)
{
	enum binary_depth depth =
		image->binary ? image->binary->depth : MAX(image->depth, READ_SYMBOLS);

	if (depth == READ_HEADERS)
		return false;
	image->depth = depth + 1;
	search_warn(
		image->owner->search,
		image->depth == READ_SYMBOLS
			? "the debug information of %s is not used: %s. Plain symbols are shown."
			: "the symbols of %s are not used: %s.",
		image->path, cause);
	return true;
}

/*
 * Each failure makes the file that caused it read less deeply, for the rest of the run. One that no
 * file caused does so for all files, this once. Gives the depth that served.
 */
static enum binary_depth name_in_worker(const struct worker_job *job, enum binary_depth depth)
{
	struct worker_failure failure = {};

	for (int run = 1; depth != READ_HEADERS; run++) {
		limit_depth(job, depth);
		if (worker_run(job, &failure))
			break;
		if (!failure.image || !demote(failure.image, failure.cause) ||
		    run >= MAX_WORKER_RUNS)
			search_warn(
				&job->machine->search,
				++depth == READ_SYMBOLS
					? "debug information could not be read: %s."
					: "symbols could not be read, so user code and data have no names: %s.",
				failure.cause);
	}
	return depth;
}

unsigned int symbolize(struct machine *machine, struct profile *profile,
		       const struct symbolize_options *options)
{
	struct worker_job job = { machine, profile, .memory = options->worker_memory,
				  .limit_ms = options->worker_ms, .run = name_everything };
	enum binary_depth wanted = options->symbols_only ? READ_SYMBOLS : READ_EVERYTHING;
	unsigned int fallbacks = 0;

	if (!options->symbols_only)
		name_cache_apply(machine, profile);

	enum binary_depth depth =
		open_files(&job, options->saved) ? name_in_worker(&job, wanted) : wanted;

	/* This parses no target's file. It gives addresses, sizes of accesses and the kernel's
	 * names. */
	if (depth == READ_HEADERS) {
		limit_depth(&job, READ_HEADERS);
		name_everything(machine, profile);
	}
	vec_for_each(image, &job.images)
		fallbacks += (*image)->depth != READ_EVERYTHING || depth != wanted;
	limit_depth(&job, READ_EVERYTHING);
	if (machine->live && depth == READ_EVERYTHING)
		name_cache_add(machine, profile);
	/* The ids of a draft must last until its names have been taken over. */
	if (!options->saved)
		profile_correct_kinds(profile);
	vec_free(&job.images);
	return fallbacks;
}
