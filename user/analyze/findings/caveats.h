/* What a report cannot vouch for: the profile's own caveats, and those that its counts imply. */
#pragma once

#include "profile/profile.h"

/* A struct caveat with its strings spelled out. */
struct report_caveat {
	const char *kind;
	char *text;
	bool blind; /* an empty report proves nothing, so no gate may pass */
};

typedef VEC(struct report_caveat) caveat_list;

/*
 * `of_sharing` adds those that matter only to a search for contention. The profile must outlive
 * the list.
 */
caveat_list list_caveats(const struct profile *profile, bool of_sharing);
void caveats_free(caveat_list *caveats);

/* The text of the first blind caveat, or NULL. */
const char *blind_reason(const caveat_list *caveats);

/* The part of the samples that were undecoded, lost their address or were dropped. */
double unseen_share(const struct profile *profile);

/* Whether even a line with half of the samples may go unlisted. */
bool has_too_few_samples(const struct profile *profile);
