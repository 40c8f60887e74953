/* Addresses inside names, which a report's `hide_addresses` cannot know to be addresses. */
#pragma once

#include "profile/profile.h"

/* A copy with "0x*" for each number that is long enough to be an address. The caller frees it. */
char *text_without_addresses(const char *text);

/* Takes them out of the profile's names. It can then be rendered, but no longer merged or saved. */
void profile_redact(struct profile *profile);
