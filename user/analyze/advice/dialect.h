/* How one language spells the fixes. Each has a file language_NAME.c, and a row in dialect.c. */
#pragma once

#include "analyze/advice/fix.h"
#include "analyze/advice/usage.h"
#include "base/sentence.h"

typedef void declare_function(struct sentence *source, const struct profile *profile,
			      const struct fix *fix);

/* Any member may be left out. Phrases go on from a colon or a comma, and have no full stop. */
struct dialect {
	const char *name;	 /* as in JSON */
	const char *suffixes[6]; /* of its source files */

	bool uses_gaps;	     /* it parts members by a gap of APART bytes, and not by aligning one */
	bool pads_by_gaps;   /* and keeps whole structs apart in that way too */
	const char *part;    /* parts members, if their names follow: "put `alignas(128)` on" */
	const char *pad;     /* keeps a struct's instances apart: "add `#[repr(align(128))]`" */
	const char *fence;   /* the same, if that takes more where the neighbours are of any type */
	const char *wrap;    /* does that for what follows it: "wrap it in a `Padded`" */
	const char *caution; /* a sentence on what else to edit once members have been parted */
	const char *reorder; /* and once their order has changed */
	const char
		*holders[4]; /* library types that keep a lock or a count beside the user's data */
	const char *remarks[FIX_KIND_COUNT]; /* sentences that end the text of a fix of that kind */

	declare_function *declare_struct; /* the fix's part has a record */
	declare_function *declare_wrapper;

	/* Runs before the fixes get their words, and may change any of them. It leaves at least
	 * one. */
	void (*revise)(struct advice *advice, const struct usage *usage);
	/* Writes a fix that takes another form in this language. False leaves it to the usual
	 * words. */
	bool (*say_fix)(struct sentence *text, struct fix *fix, const struct usage *usage);
};

extern const struct dialect c_dialect, cxx_dialect, kernel_dialect, rust_dialect, go_dialect,
	java_dialect;

/* That of the data's type, or else of the code that uses it. Never NULL. */
const struct dialect *dialect_of(const struct profile *profile, const struct use *use);

/* Adds the record's name less any type arguments, which the source has as parameters. */
void declare_name(struct sentence *source, const struct profile *profile,
		  const struct declared_record *record);

/* For such a generic type, adds a comment line that says so. */
void declare_instance(struct sentence *source, const struct profile *profile,
		      const struct declared_record *record);

/* Before the first of a group's members in use, adds a comment line that says who uses them. */
void declare_users(struct sentence *source, const struct fix *fix, const struct member_group *group,
		   const struct arranged_member *member);

static inline const struct declared_record *fix_record(const struct profile *profile,
						       const struct fix *fix)
{
	return &profile->records.rows[fix_part(profile, fix)->record];
}

/* The alignment that the source gives the struct as a whole; 0 if its members account for it. */
uint32_t own_alignment(const struct profile *profile, const struct fix *fix);
