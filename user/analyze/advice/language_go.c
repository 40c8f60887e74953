#include "analyze/advice/dialect.h"

#define GAP "_ [" APART_TEXT "]byte"

static void declare_struct(struct sentence *source, const struct profile *profile,
			   const struct fix *fix)
{
	declare_instance(source, profile, fix_record(profile, fix));
	sentence_add(source, "type ");
	declare_name(source, profile, fix_record(profile, fix));
	sentence_add(source, " struct {\n%s", fix->fenced ? "    " GAP "\n" : "");
	vec_for_each(group, &fix->groups) {
		vec_for_each(member, &group->members) {
			if (member->parted)
				sentence_add(source, "    " GAP "\n");
			declare_users(source, fix, group, member);
			sentence_add(source, "    %s\n",
				     profile_text(profile, member->row.declaration));
		}
	}
	sentence_add(source, "%s}\n", fix->padded ? "    " GAP "\n" : "");
}

static void declare_wrapper(struct sentence *source, const struct profile *profile,
			    const struct fix *fix)
{
	(void)profile;
	sentence_add(source, "type padded[T any] struct {\n%s    value T\n    " GAP "\n}\n",
		     fix->fenced ? "    " GAP "\n" : "");
}

const struct dialect go_dialect = {
	.name = "go",
	.suffixes = { ".go" },
	.uses_gaps = true,
	.pads_by_gaps = true,
	.part = "add a field `" GAP "` before",
	.pad = "add a last field `" GAP "`",
	.fence = "add a first and a last field `" GAP "`",
	.wrap = "change its type `T` to `padded[T]`",
	.caution = "Keep any tags on its fields.",
	.remarks = {
		[FIX_READ_WRITE_LOCK] = "`atomic.Pointer` or `atomic.Value` does that.",
		[FIX_QUEUE] = "With a channel, send slices of items.",
		[FIX_ALLOCATOR] = "A `sync.Pool` keeps objects for each CPU.",
	},
	.declare_struct = declare_struct,
	.declare_wrapper = declare_wrapper,
};
