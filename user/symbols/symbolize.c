#include "symbols/symbolize.h"

#include "profile/kinds.h"
#include "symbols/code/codes.h"
#include "symbols/code/name_cache.h"
#include "symbols/data/coverage.h"
#include "symbols/data/names.h"
#include "symbols/resident.h"
#include "symbols/types/dwarf_index.h"
#include "symbols/worker.h"

#define MAX_WORKER_RUNS 12
#define MAX_MISSING_NAMED 3
/* A smaller file takes less to parse again than a resident worker takes to keep. */
#define LARGE_FILE_BYTES (16 << 20)

struct naming {
	struct symbolize_options options;
	struct worker_job job; /* it holds the images */
	struct worker *worker; /* NULL once there is nothing to wait for */
	enum binary_depth wanted, depth;
	int runs;
	bool finished;
	unsigned int fallbacks;
};

/* A fingerprint is a hash of all the code, so sampling must not wait for that either. */
static void prepare_files(struct machine *machine, struct profile *profile)
{
	table_for_each(dso, &profile->dsos) {
		struct image *image = machine_image_of(machine, profile, dso);

		if (!image || !image->binary)
			continue;
		image_describe(image, &profile->dsos.rows[dso]);
		if (image->names_data)
			dwarf_index_prepare(image->binary);
		sandbox_note_parsing(NULL);
	}
}

static void name_everything(struct machine *machine, struct profile *profile)
{
	prepare_files(machine, profile);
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

static void release_images(struct worker_job *job)
{
	vec_for_each(image, &job->images)
		image_release(*image);
	vec_free(&job->images);
}

/* Opens, with our privileges, all that the parsers will read. False if there is nothing to do. */
static bool open_files(struct worker_job *job, bool saved)
{
	struct profile *profile = job->profile;
	autofree uint8_t *uses = find_uses(profile);
	struct missing missing = {};
	bool needed = profile->lines.count;

	release_images(job);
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
		if (image->described || !image->binary)
			image_describe(image, &profile->dsos.rows[dso]);
		if (image->binary || image->kind == DSO_JIT) {
			vec_push(&job->images, image_hold(image));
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

static off_t size_of(int fd)
{
	struct stat file;

	return fstat(fd, &file) ? 0 : file.st_size;
}

static bool has_large_file(const struct worker_job *job)
{
	vec_for_each(image, &job->images) {
		const struct binary *binary = (*image)->binary;

		if (binary && (*image)->depth != READ_HEADERS &&
		    size_of(binary->fd) + size_of(binary->debug_files.separate) +
				    size_of(binary->debug_files.shared) >=
			    LARGE_FILE_BYTES)
			return true;
	}
	return false;
}

static void destroy_resident(void *worker)
{
	worker_destroy(worker);
}

/* The machine has a resident worker while its periods need names from large files. */
static void review_resident(const struct naming *naming, bool needed)
{
	struct machine *machine = naming->job.machine;

	if (needed && has_large_file(&naming->job)) {
		machine->resident_needed = now_ns();
		if (!machine->resident.state)
			machine->resident =
				(struct derived){ worker_create(true), destroy_resident };
	} else if (now_ns() - machine->resident_needed >= RESIDENT_IDLE_NS) {
		derived_drop(&machine->resident);
	}
}

/* False if the file was not being read, so that the failure was not its fault. */
static bool demote(struct image *image, enum binary_depth most, const char *cause)
{
	enum binary_depth depth = MAX(image->depth, image->kind == DSO_JIT ? READ_SYMBOLS : most);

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

static void begin_run(struct naming *naming, struct worker *worker)
{
	naming->worker = worker;
	limit_depth(&naming->job, naming->depth);
	worker_begin(worker, &naming->job);
	limit_depth(&naming->job, READ_EVERYTHING);
}

/* Gives whether it was the resident one, which stays if it has done its job. */
static bool let_worker_go(struct naming *naming, bool done)
{
	struct derived *resident = &naming->job.machine->resident;
	struct worker *worker = take(naming->worker);
	bool is_resident = worker && worker == resident->state;

	if (!is_resident)
		worker_destroy(worker);
	else if (!done)
		derived_drop(resident);
	return is_resident;
}

/* Takes over what a worker has found out about each file, or else asks for that now. */
static void describe_files(struct naming *naming, bool by_worker)
{
	struct profile *profile = naming->job.profile;

	table_for_each(dso, &profile->dsos) {
		struct image *image = machine_image_of(naming->job.machine, profile, dso);
		struct dso *row = &profile->dsos.rows[dso];

		if (!image || !image->binary)
			continue;
		if (by_worker && !take_or(image->described, true))
			image->provenance = (struct provenance){ .fingerprint = row->fingerprint,
								 .language = row->language };
		image_describe(image, row);
	}
}

/*
 * Each failure makes the file that caused it read less deeply, for the rest of the run. One that no
 * file caused does so for all files, this once.
 */
static void fall_back(struct naming *naming, const struct worker_failure *failure)
{
	naming->runs++;
	if (!failure->image || !demote(failure->image, naming->depth, failure->cause) ||
	    naming->runs >= MAX_WORKER_RUNS)
		search_warn(
			&naming->job.machine->search,
			++naming->depth == READ_SYMBOLS
				? "debug information could not be read: %s."
				: "symbols could not be read, so user code and data have no names: %s.",
			failure->cause);
}

static void finish(struct naming *naming, bool by_worker)
{
	struct machine *machine = naming->job.machine;
	struct profile *profile = naming->job.profile;

	describe_files(naming, by_worker);
	/* This parses no target's file. It gives addresses, sizes of accesses and the kernel's
	 * names. */
	if (naming->depth == READ_HEADERS) {
		limit_depth(&naming->job, READ_HEADERS);
		name_everything(machine, profile);
		limit_depth(&naming->job, READ_EVERYTHING);
	}
	vec_for_each(image, &naming->job.images)
		naming->fallbacks +=
			(*image)->depth != READ_EVERYTHING || naming->depth != naming->wanted;
	if (machine->live && naming->depth == READ_EVERYTHING)
		name_cache_add(machine, profile);
	/* The ids of a draft must last until its names have been taken over. */
	if (!naming->options.saved)
		profile_correct_kinds(profile);
	naming->finished = true;
}

struct naming *naming_begin(struct machine *machine, struct profile *profile,
			    const struct symbolize_options *options)
{
	struct naming *naming = xcalloc(1, sizeof(*naming));

	naming->options = *options;
	naming->job = (struct worker_job){ machine, profile, .memory = options->worker_memory,
					   .limit_ms = options->worker_ms, .run = name_everything };
	naming->wanted = naming->depth = options->symbols_only ? READ_SYMBOLS : READ_EVERYTHING;
	if (!options->symbols_only)
		name_cache_apply(machine, profile);

	bool needed = open_files(&naming->job, options->saved);

	if (options->periodic)
		review_resident(naming, needed);

	struct worker *resident = machine->resident.state;

	if (needed)
		begin_run(naming,
			  resident && !worker_is_busy(resident) ? resident : worker_create(false));
	return naming;
}

bool naming_advance(struct naming *naming, bool wait)
{
	while (naming->worker) {
		struct worker_failure failure;
		enum worker_status status = worker_serve(naming->worker, wait, &failure);

		if (status == WORKER_BUSY)
			return false;

		bool was_resident = let_worker_go(naming, status == WORKER_DONE);

		if (status == WORKER_DONE) {
			finish(naming, true);
			break;
		}
		/* The fault may lie in what it kept from other jobs, so no file is blamed yet. */
		if (!was_resident)
			fall_back(naming, &failure);
		/* Sampling has gone on, and may have closed some. */
		open_files(&naming->job, naming->options.saved);
		if (naming->depth != READ_HEADERS)
			begin_run(naming, worker_create(false));
	}
	if (!naming->finished)
		finish(naming, false);
	return true;
}

int naming_fd(const struct naming *naming)
{
	return worker_fd(naming->worker);
}

unsigned int naming_end(struct naming *naming)
{
	unsigned int fallbacks = naming->fallbacks;

	let_worker_go(naming, false);
	release_images(&naming->job);
	free(naming);
	return fallbacks;
}

unsigned int symbolize(struct machine *machine, struct profile *profile,
		       const struct symbolize_options *options)
{
	struct naming *naming = naming_begin(machine, profile, options);

	naming_advance(naming, true);
	return naming_end(naming);
}
