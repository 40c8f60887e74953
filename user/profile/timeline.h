#pragma once

#include "profile/profile.h"

/*
 * Notes how hot the profile and its hottest lines were, so that a merge of periods keeps their
 * timeline. Does nothing if it has one already, or no start time.
 */
void profile_add_timeline(struct profile *profile);
