/* C, C++, and the kernel's C. */
#include <string.h>

#include "analyze/advice/dialect.h"

static void declare_member(struct sentence *source, const struct profile *profile,
			   const struct declared_member *row, uint32_t alignment,
			   const char *keyword)
{
	sentence_add(source, "    ");
	/* The standard's keywords are not allowed on a bitfield. */
	if (alignment && row->flags & MEMBER_BITFIELDS)
		sentence_add(source, "__attribute__((aligned(%u))) ", alignment);
	else if (alignment)
		sentence_add(source, "%s(%u) ", keyword, alignment);
	sentence_add(source, "%s;\n", profile_text(profile, row->declaration));
}

/* `first` is an alignment for the first member, or 0. */
static void declare_members(struct sentence *source, const struct profile *profile,
			    const struct fix *fix, const char *keyword, uint32_t first)
{
	vec_for_each(group, &fix->groups) {
		vec_for_each(member, &group->members) {
			const struct declared_member *row = &member->row;
			uint32_t alignment = row->flags & MEMBER_ALIGNED ? row->alignment : 0;

			if (row->flags & MEMBER_BASE)
				continue;
			declare_users(source, fix, group, member);
			alignment = member->parted ? APART : MAX(alignment, first);
			declare_member(source, profile, row, alignment, keyword);
			first = 0;
		}
	}
}

/* A struct without a name is declared together with its variable or member. */
static void declare_end(struct sentence *source, const struct profile *profile,
			const struct fix *fix)
{
	const struct declared_record *record = fix_record(profile, fix);
	const struct part *part = fix_part(profile, fix),
			  *array = &profile->parts.rows[part->outer];

	if (record->flags & RECORD_TYPEDEF)
		sentence_add(source, "} %s;\n", profile_text(profile, record->name));
	else if (record->name || !part->name || part->kind == PART_OBJECT)
		sentence_add(source, "};\n");
	else if (part->kind == PART_ELEMENT)
		sentence_add(source, "} %s[%lu];\n", profile_text(profile, array->name),
			     array->size / MAX(part->size, 1));
	else
		sentence_add(source, "} %s;\n", profile_text(profile, part->name));
}

static void declare_start(struct sentence *source, const struct profile *profile,
			  const struct declared_record *record, uint32_t alignment)
{
	declare_instance(source, profile, record);
	sentence_add(source, "%s%s", record->flags & RECORD_TYPEDEF ? "typedef " : "",
		     record->flags & RECORD_CLASS ? "class" : "struct");
	if (alignment)
		sentence_add(source, " alignas(%u)", alignment);
	if (record->name && !(record->flags & RECORD_TYPEDEF)) {
		sentence_add(source, " ");
		declare_name(source, profile, record);
	}
}

/* Aligning any member aligns the whole. */
static uint32_t whole_alignment(const struct profile *profile, const struct fix *fix)
{
	return MAX(own_alignment(profile, fix), fix->kind == FIX_PAD_STRUCT ? APART : 0);
}

static void declare_c_struct(struct sentence *source, const struct profile *profile,
			     const struct fix *fix)
{
	const struct declared_record *record = fix_record(profile, fix);

	if (!record->name && fix_part(profile, fix)->flags & PART_VOLATILE)
		sentence_add(source, "volatile ");
	declare_start(source, profile, record, 0);
	sentence_add(source, " {\n");
	declare_members(source, profile, fix, "_Alignas", whole_alignment(profile, fix));
	declare_end(source, profile, fix);
}

static void declare_cxx_struct(struct sentence *source, const struct profile *profile,
			       const struct fix *fix)
{
	const char *separator = " : ";

	declare_start(source, profile, fix_record(profile, fix), whole_alignment(profile, fix));
	vec_for_each(group, &fix->groups)
		vec_for_each(member, &group->members)
			if (member->row.flags & MEMBER_BASE && member->row.declaration)
				sentence_add(source, "%spublic %s", take_or(separator, ", "),
					     profile_text(profile, member->row.declaration));
	sentence_add(source, " {\n");
	declare_members(source, profile, fix, "alignas", 0);
	declare_end(source, profile, fix);
}

/* "long int[8]" has its name in the middle. */
static void declare_c_wrapper(struct sentence *source, const struct profile *profile,
			      const struct fix *fix)
{
	vec_for_each(id, &fix->parts) {
		const struct part *part = &profile->parts.rows[*id];
		const char *type = profile_text(profile, part->type);
		const char *name = profile_text(profile, part->name);
		int stem = strcspn(type, "[");

		if (!*type || strpbrk(type, "{?") || strstr(type, "function *"))
			continue;
		sentence_add(source, "struct %s{ _Alignas(%u) %.*s%s%s value%s; }",
			     part->kind == PART_VARIABLE ? "" : "padded ", APART, stem, type,
			     part->flags & PART_VOLATILE ? " volatile" : "",
			     part->flags & PART_ATOMIC ? " _Atomic" : "", type + stem);
		/* A function's static variable is called "function::name". */
		if (part->kind == PART_VARIABLE)
			sentence_add(source, " %s",
				     strrchr(name, ':') ? strrchr(name, ':') + 1 : name);
		sentence_add(source, ";\n");
	}
}

static void declare_cxx_wrapper(struct sentence *source, const struct profile *profile,
				const struct fix *fix)
{
	(void)profile;
	(void)fix;
	sentence_add(source, "template <class T> struct alignas(%u) Padded { T value; };\n", APART);
}

#define ALIGNED_ALLOC "`aligned_alloc(" APART_TEXT ", size)`"
#define GLIBC_ARENAS \
	"With glibc, raise MALLOC_ARENA_MAX if it is set, or link jemalloc, tcmalloc or mimalloc."

const struct dialect c_dialect = {
	.name = "c",
	.suffixes = { ".c" },
	.part = "put `_Alignas(" APART_TEXT ")` on",
	.pad = "put `_Alignas(" APART_TEXT ")` on its first member",
	.wrap = "make it the one member of a struct, with `_Alignas(" APART_TEXT ")`",
	.reorder = "Check any initializer that lists the members without their names.",
	.remarks = {
		[FIX_PAD_VARIABLES] = "Keep any `static` and initializer, and add `.value` where it is used.",
		[FIX_ALLOCATE_ALIGNED] = ("Use " ALIGNED_ALLOC ", since `malloc` aligns to only 16 bytes."),
		[FIX_ALIGN_BLOCKS] = (ALIGNED_ALLOC " or `_Alignas(" APART_TEXT ")` aligns an array."),
		[FIX_USE_BLOCKS] = "In an OpenMP loop, that is `schedule(static)` without a chunk size.",
		[FIX_ALLOCATOR] = GLIBC_ARENAS,
	},
	.declare_struct = declare_c_struct,
	.declare_wrapper = declare_c_wrapper,
};

const struct dialect cxx_dialect = {
	.name = "c++",
	.suffixes = { ".cc", ".cpp", ".cxx", ".hpp", ".hh" },
	.part = "put `alignas(" APART_TEXT ")` on",
	.pad = "declare it with `alignas(" APART_TEXT ")`",
	.wrap = "change its type `T` to `Padded<T>`",
	.caution = "Its functions, initializers and access specifiers stay as they are.",
	.reorder = "Members are initialized in their new order.",
	.remarks = {
		[FIX_ALLOCATE_ALIGNED] = "From C++17, `new` and the containers do that by themselves; `malloc` does not.",
		[FIX_USE_BLOCKS] = "In an OpenMP loop, that is `schedule(static)` without a chunk size.",
		[FIX_REFERENCE_COUNT] = "Pass `const T &` or `const std::shared_ptr<T> &`.",
		[FIX_ALLOCATOR] = GLIBC_ARENAS,
	},
	.declare_struct = declare_cxx_struct,
	.declare_wrapper = declare_cxx_wrapper,
};

const struct dialect kernel_dialect = {
	.name = "c",
	.part = "put `____cacheline_aligned_in_smp` on",
	.pad = "mark it `____cacheline_aligned_in_smp`",
	.wrap = "mark it `____cacheline_aligned_in_smp`",
};
