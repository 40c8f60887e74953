/* The aggregated model. Every source ends in a profile, and every output reads only that. */
#pragma once

#include <stdbool.h>

#include "arch/arch.h"
#include "base/table.h"
#include "base/vec.h"
#include "profile/data.h"
#include "profile/flow.h"
#include "profile/memory.h"

/* What was collected, whether or not any of it occurred. */
enum profile_content {
	CONTENT_CACHELINES = 1 << 0,
	CONTENT_HITS = 1 << 1,
	CONTENT_BRANCHES = 1 << 2,
	CONTENT_PATHS = 1 << 3,
	CONTENT_CALLERS = 1 << 4,
	CONTENT_MEM_CLASSES = 1 << 5, /* hardware said where each access was served */
	CONTENT_COSTS = 1 << 6,	      /* what costs are estimated from */
	CONTENT_BOTH_SOURCES =
		1 << 7, /* the timer ran beside the hardware; its rows have no class */
};

struct profile_info {
	string_id host;
	string_id engine;	/* "timer", "pebs", "ibs", "lbr" or "perf.data" */
	string_id reason;	/* why that engine: "this VM has no memory sampling" */
	string_id architecture; /* for profile_arch(): "aarch64"; 0 as in version 0.1.0 */
	uint32_t contents;
	uint64_t start_ns; /* since the Unix epoch; 0 if unknown */
	uint64_t duration_ns;
	uint64_t sampled_ns;  /* the part of the duration in which sampling was on */
	uint64_t period_ns;   /* between two samples on a busy CPU; 0 if unknown */
	uint64_t cpu_time_ns; /* that the target used while sampling was on; 0 if not measured */
	/* The samples that a reduced rate left out, and the time without sampling that they fill.
	 */
	uint64_t skipped[FATE_COUNT], skipped_ns;
	uint64_t longest_rest_ns; /* of that time; summed over the runs that were merged */
	uint64_t fates[FATE_COUNT];
	uint64_t hardware_fates[FATE_COUNT]; /* with CONTENT_BOTH_SOURCES: the hardware's part */
	uint64_t totals[MEM_COUNTER_COUNT];
	uint64_t branches, mispredicted;
	uint64_t branch_filter; /* the PERF_SAMPLE_BRANCH_* that they were recorded with; 0: any */
	uint64_t bad_stacks;	/* branch stacks skipped as corrupt or too long */
	uint64_t unplaced;   /* branches, paths and callers of counted samples that found no room */
	uint64_t cut_stacks; /* samples whose outer callers could not be found */
	uint64_t lost;	     /* samples that never reached us, so they have no fate */
	/* Of the host, as collect/host/store_queue.h measures them; 0 if unknown. */
	uint32_t store_queue, stores_merge, cycle_ps;
};

/* Something that the run did not look at. Reports show it beside the findings. */
struct caveat {
	string_id kind; /* a stable name for programs: "one-cpu" */
	/* End of key. */
	string_id text; /* whole sentences: what was not seen, and what to do about it */
	uint32_t blind; /* the target may have sharing that was not seen, so no gate may pass */
};

extern const struct section caveats_section;

/* A row refers only to tables above its own, and to earlier rows of its own. */
struct profile {
	struct strings *strings;
	struct profile_info info;
	TABLE(struct dso) dsos;
	TABLE(struct frame) frames;
	TABLE(struct code) codes;
	TABLE(struct stack) stacks;
	TABLE(struct task) tasks;
	TABLE(struct cpu) cpus;
	TABLE(struct event) events;
	TABLE(struct line) lines;
	TABLE(struct declared_member) members;
	TABLE(struct declared_record) records;
	TABLE(struct part) parts;
	TABLE(struct field) fields;
	TABLE(struct access) accesses;
	TABLE(struct site) sites;
	TABLE(struct timeline_point) timeline;
	TABLE(struct hit) hits;
	TABLE(struct branch) branches;
	TABLE(struct step) steps;
	TABLE(struct path) paths;
	TABLE(struct caveat) caveats;
};

void profile_init(struct profile *profile);
void profile_deinit(struct profile *profile);

/*
 * Interns a string; NULL and "" are 0. It is stored as text_printable() gives it, so every string
 * of a profile is valid UTF-8 and safe on a terminal.
 */
string_id profile_string(struct profile *profile, const char *text);

/* "" for 0. The pointer lives as long as the profile. */
const char *profile_text(const struct profile *profile, string_id id);

/* What the samples were taken on. */
void profile_set_arch(struct profile *profile, const char *name);
#define profile_arch(profile) arch_from_name(profile_text(profile, (profile)->info.architecture))
#define profile_line_size(profile) (profile_arch(profile)->line_size)

/* The highest string id. */
uint32_t profile_string_count(const struct profile *profile);

/* Records a caveat. Of several with one kind, the first one's text is kept. */
void profile_add_caveat(struct profile *profile, const char *kind, bool blind, const char *text);

/* The sum of all fates. */
uint64_t profile_samples(const struct profile *profile);

static inline bool has_both_sources(const struct profile *profile)
{
	return profile->info.contents & CONTENT_BOTH_SOURCES;
}

/* The sum of the hardware's fates, if the timer ran beside it; else 0. */
uint64_t profile_hardware_samples(const struct profile *profile);

/* The samples of the source that leads the search for cachelines, which of two is the timer. */
uint64_t profile_leading_fate(const struct profile *profile, enum fate fate);
uint64_t profile_leading_samples(const struct profile *profile);

/* The samples that a reduced rate left out. */
uint64_t profile_skipped(const struct profile *profile);

/* The leading samples, with those that were left out: what a share is of. */
static inline uint64_t profile_due_samples(const struct profile *profile)
{
	return profile_leading_samples(profile) + profile_skipped(profile);
}

static inline uint64_t profile_due_fate(const struct profile *profile, enum fate fate)
{
	return profile_leading_fate(profile, fate) + profile->info.skipped[fate];
}

/* The name of the function that holds the code, whatever was inlined there; 0 if unknown. */
string_id code_real_function(const struct profile *profile, const struct code *code);

/* The variable or object that a part lies in. */
const struct part *outermost_part(const struct profile *profile, uint32_t part);
