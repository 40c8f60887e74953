#include "analyze/advice/dialect.h"

#include <string.h>

/* Default is derived only for arrays of up to 32 elements, so the gap is not of bytes. */
#define GAP_TYPE "[u64; 16]"
#define GAP_VALUE "[0; 16]"

_Static_assert(APART == 16 * sizeof(uint64_t), "the gap is APART bytes");

static void declare_struct(struct sentence *source, const struct profile *profile,
			   const struct fix *fix)
{
	const struct declared_record *record = fix_record(profile, fix);
	const struct declared_member *last = &profile->members.rows[record->last];
	uint32_t alignment = MAX(own_alignment(profile, fix), fix->padded ? APART : 0);
	int gaps = 0;

	declare_instance(source, profile, record);
	/* Without repr(C), rustc orders the fields as it likes. */
	if (fix->kind != FIX_SPLIT_STRUCT)
		sentence_add(source, "#[repr(align(%u))]\nstruct ", alignment);
	else if (alignment)
		sentence_add(source, "#[repr(C, align(%u))]\nstruct ", alignment);
	else
		sentence_add(source, "#[repr(C)]\nstruct ");
	declare_name(source, profile, record);
	if (!strcmp(profile_text(profile, last->name), "__0")) {
		sentence_add(source, "(%s);\n", profile_text(profile, last->declaration));
		return;
	}
	sentence_add(source, " {\n");
	vec_for_each(group, &fix->groups) {
		vec_for_each(member, &group->members) {
			if (member->parted)
				sentence_add(source, "    _gap%d: " GAP_TYPE ",\n", ++gaps);
			declare_users(source, fix, group, member);
			sentence_add(source, "    %s,\n",
				     profile_text(profile, member->row.declaration));
		}
	}
	sentence_add(source, "}\n");
}

static void declare_wrapper(struct sentence *source, const struct profile *profile,
			    const struct fix *fix)
{
	(void)profile;
	(void)fix;
	sentence_add(source,
		     "#[repr(align(%u))]\n"
		     "struct Padded<T>(T);\n"
		     "impl<T> std::ops::Deref for Padded<T> {\n"
		     "    type Target = T;\n"
		     "    fn deref(&self) -> &T { &self.0 }\n"
		     "}\n"
		     "impl<T> std::ops::DerefMut for Padded<T> {\n"
		     "    fn deref_mut(&mut self) -> &mut T { &mut self.0 }\n"
		     "}\n",
		     APART);
}

const struct dialect rust_dialect = {
	.name = "rust",
	.suffixes = { ".rs" },
	.uses_gaps = true,
	.part = "add `#[repr(C)]`, and a gap of `" GAP_TYPE "` before",
	.pad = "add `#[repr(align(" APART_TEXT "))]`",
	.wrap = "change its type `T` to `Padded<T>`",
	.caution = "Where it is built, set each gap to `" GAP_VALUE "`.",
	.holders = { "::Mutex", "::RwLock", "::ArcInner" },
	.remarks = {
		[FIX_USE_BLOCKS] = "`chunks_mut` gives such blocks.",
		[FIX_REFERENCE_COUNT] = "Pass `&T` or `&Arc<T>`, and call `clone` once for each thread.",
		[FIX_READ_WRITE_LOCK] = "The `arc-swap` crate does that.",
		[FIX_ALLOCATOR] = "`#[global_allocator]` can choose mimalloc or jemalloc.",
	},
	.declare_struct = declare_struct,
	.declare_wrapper = declare_wrapper,
};
