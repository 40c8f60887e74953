/* Which of the types around a field the program's author can change. */
#pragma once

#include "analyze/findings/finding.h"

enum owner {
	OWNER_LIBRARY,	/* it is private to a library */
	OWNER_CHOOSES,	/* the author put it there and can wrap it, but its type is not theirs */
	OWNER_DECLARES, /* it is a struct of their own */
};

/* One of the parts that a field lies in. */
struct level {
	uint32_t id;
	const struct part *part;
	enum owner owner;
};

/* From the variable or object down to the field. */
typedef VEC(struct level) level_list;

/* Whether all the finding's code is in the system's shared libraries. */
bool is_library_finding(const struct profile *profile, const struct finding *finding);

/* `code` is an instruction that uses the field. The caller frees the list. */
level_list field_levels(const struct profile *profile, uint32_t field, uint32_t code,
			bool in_library);

/* "std::atomic::load" for "std::atomic<long>::load". The caller frees it. */
char *without_arguments(const char *name);
