#include "symbols/types/dwarf_declarations.h"

#include <ctype.h>
#include <dwarf.h>
#include <string.h>

#include "arch/instruction.h"
#include "base/sentence.h"
#include "base/text.h"

#define MAX_MEMBERS 512
#define MAX_DECLARATION 2048
/* Types that refer to each other could otherwise take exponential time. */
#define MAX_STEPS 20000
#define MAX_ALIGNMENT (1U << 20)
#define GO_EMBEDDED_FIELD 0x2903

struct speller {
	struct dwarf_index *index;
	const struct type *type;
	int steps, depth;
	bool failed;
};

static char *declare_c(struct speller *speller, Dwarf_Die *user, const char *declarator);

static bool enter(struct speller *speller)
{
	speller->failed |= ++speller->steps > MAX_STEPS || speller->depth >= MAX_TYPE_DEPTH;
	speller->depth += !speller->failed;
	return !speller->failed;
}

static bool type_of(Dwarf_Die *user, Dwarf_Die *type)
{
	Dwarf_Attribute signature;

	if (!die_reference(user, DW_AT_type, type))
		return false;
	dwarf_formref_die(dwarf_attr(type, DW_AT_signature, &signature), type);
	return true;
}

static bool is_data_member(Dwarf_Die *die)
{
	return (dwarf_tag(die) == DW_TAG_member || dwarf_tag(die) == DW_TAG_inheritance) &&
	       !dwarf_hasattr(die, DW_AT_declaration);
}

static uint64_t lowest_bit(uint64_t number)
{
	return number & -number;
}

static uint64_t alignment_of(struct speller *speller, Dwarf_Die *die)
{
	uint64_t alignment = die_number(die, DW_AT_alignment, 0);
	int tag = dwarf_tag(die);
	Dwarf_Die type;

	if (alignment || !enter(speller))
		return MAX(alignment, 1);
	if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type) {
		die_for_each_child(child, die) {
			uint64_t each = is_data_member(&child) ? alignment_of(speller, &child) : 0;

			alignment = MAX(alignment, each);
		}
	} else if (tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type) {
		alignment = lowest_bit(die_number(die, DW_AT_byte_size, 1));
	} else if (tag != DW_TAG_pointer_type && tag != DW_TAG_reference_type &&
		   tag != DW_TAG_subroutine_type && type_of(die, &type)) {
		alignment = alignment_of(speller, &type);
	} else {
		alignment = WORD_SIZE;
	}
	speller->depth--;
	return MAX(alignment, 1);
}

/* "unsigned int ready : 1" */
static char *declare_c_member(struct speller *speller, Dwarf_Die *member)
{
	autofree char *text = declare_c(speller, member, dwarf_diename(member) ?: "");
	uint64_t bits = die_number(member, DW_AT_bit_size, 0);

	return bits ? xasprintf("%s : %lu", text, bits) : take(text);
}

/* "struct shard", or for one without a name its whole body. */
static void name_c_type(struct speller *speller, struct sentence *text, Dwarf_Die *type)
{
	autofree char *name = dwarf_index_name(speller->index, type);
	int tag = dwarf_tag(type);
	const char *keyword = tag == DW_TAG_union_type	       ? "union "
			      : tag == DW_TAG_enumeration_type ? "enum "
			      : tag == DW_TAG_structure_type   ? "struct "
			      : tag == DW_TAG_class_type       ? "class "
							       : "";

	if (name) {
		sentence_add(text, "%s%s", speller->type->language == LANGUAGE_C ? keyword : "",
			     name);
		return;
	}
	speller->failed |= !*keyword;
	sentence_add(text, "%s{", keyword);
	die_for_each_child(child, type) {
		autofree char *member =
			is_data_member(&child) ? declare_c_member(speller, &child) : NULL;

		if (member)
			sentence_add(text, " %s;", member);
		else if (dwarf_tag(&child) == DW_TAG_enumerator)
			sentence_add(text, " %s = %d,", dwarf_diename(&child) ?: "",
				     (int)die_number(&child, DW_AT_const_value, 0));
	}
	sentence_add(text, " }");
}

/* The bounds of an array, or the parameters of a function. */
static void add_suffix(struct speller *speller, struct sentence *text, Dwarf_Die *type)
{
	const char *separator = "(";

	die_for_each_child(child, type) {
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_subrange_type) {
			uint64_t count = die_number(&child, DW_AT_count,
						    die_number(&child, DW_AT_upper_bound, -1) + 1);

			if (count || dwarf_hasattr(&child, DW_AT_count))
				sentence_add(text, "[%lu]", count);
			else
				sentence_add(text, "[]");
			continue;
		}

		autofree char *parameter =
			tag == DW_TAG_formal_parameter ? declare_c(speller, &child, "") : NULL;

		if (parameter || *separator == ',')
			sentence_add(text, "%s%s", take_or(separator, ", "), parameter ?: "...");
	}
	if (dwarf_tag(type) == DW_TAG_subroutine_type)
		sentence_add(text, *separator == ','			   ? ")"
				   : dwarf_hasattr(type, DW_AT_prototyped) ? "(void)"
									   : "()");
}

static const char *qualifier_of(Dwarf_Die *type)
{
	switch (dwarf_tag(type)) {
	case DW_TAG_const_type:
		return "const";
	case DW_TAG_volatile_type:
		return "volatile";
	case DW_TAG_restrict_type:
		return "__restrict";
	case DW_TAG_atomic_type:
		return "_Atomic";
	default:
		return NULL;
	}
}

/* A pointer's qualifier follows its star. An array's is repeated on its elements. */
static char *declare_qualified(struct speller *speller, Dwarf_Die *type, const char *declarator)
{
	const char *qualifier = qualifier_of(type);
	Dwarf_Die target = *type;

	for (int i = 0; i < MAX_TYPE_DEPTH && qualifier_of(&target); i++)
		if (!type_of(&target, &target))
			break;

	bool follows = dwarf_tag(&target) == DW_TAG_pointer_type;
	autofree char *inner = xasprintf("%s %s", qualifier, declarator);
	autofree char *text = declare_c(speller, type, follows ? inner : declarator);

	if (follows || (dwarf_tag(&target) == DW_TAG_array_type && strstr(text, qualifier)))
		return take(text);
	return xasprintf("%s %s", qualifier, text);
}

static char *declare_c_type(struct speller *speller, Dwarf_Die *type, const char *declarator)
{
	struct sentence text = {};
	int tag = dwarf_tag(type);

	if (qualifier_of(type))
		return declare_qualified(speller, type, declarator);
	if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type) {
		sentence_add(&text, "%c%s", tag == DW_TAG_pointer_type ? '*' : '&', declarator);
	} else if (tag == DW_TAG_array_type || tag == DW_TAG_subroutine_type) {
		sentence_add(&text, *declarator == '*' || *declarator == '&' ? "(%s)" : "%s",
			     declarator);
		add_suffix(speller, &text, type);
	} else {
		name_c_type(speller, &text, type);
		sentence_add(&text, "%s%s", *declarator ? " " : "", declarator);
		return sentence_finish(&text);
	}

	autofree char *inner = sentence_finish(&text);

	return declare_c(speller, type, inner);
}

/* C builds a declaration from the name outwards. `user` is what has the type. */
static char *declare_c(struct speller *speller, Dwarf_Die *user, const char *declarator)
{
	Dwarf_Die type;

	if (!type_of(user, &type) || !enter(speller))
		return xasprintf("void%s%s", *declarator ? " " : "", declarator);

	char *text = declare_c_type(speller, &type, declarator);

	speller->depth--;
	speller->failed |= strlen(text) > MAX_DECLARATION;
	return text;
}

/* Pairs of a compiler's spelling and the author's, in the order in which they apply. */
static const char *const c_spellings[][2] = {
	{ "long long unsigned int", "unsigned long long" },
	{ "long unsigned int", "unsigned long" },
	{ "short unsigned int", "unsigned short" },
	{ "long int", "long" },
	{ "short int", "short" },
	{ "__cxx11::", "" },
	{ "(anonymous namespace)::", "" },
	{},
};

static const char *const rust_spellings[][2] = {
	{ ", Global>", ">" },
	{ ", RandomState>", ">" },
	{ "&", "&'static " },
	{ "Atomic<bool>", "AtomicBool" },
	{ "Atomic<usize>", "AtomicUsize" },
	{ "Atomic<isize>", "AtomicIsize" },
	{ "Atomic<u8>", "AtomicU8" },
	{ "Atomic<u16>", "AtomicU16" },
	{ "Atomic<u32>", "AtomicU32" },
	{ "Atomic<u64>", "AtomicU64" },
	{ "Atomic<i32>", "AtomicI32" },
	{ "Atomic<i64>", "AtomicI64" },
	{ "Atomic<*mut ", "AtomicPtr<" },
	{},
};

static bool is_word_byte(char byte)
{
	return isalnum((unsigned char)byte) || byte == '_' || byte & 0x80;
}

/* Whole words only: "long interval" holds no "long int". */
static char *respell(const char *original, const char *const (*pairs)[2])
{
	char *text = xstrdup(original);

	for (; **pairs; pairs++) {
		autofree char *before = text;
		const char *old = (*pairs)[0];
		size_t length = strlen(old);
		struct sentence after = {};

		for (const char *at = before; *at;) {
			bool found = starts_with(at, old) &&
				     !(at > before && is_word_byte(at[-1]) && is_word_byte(*old)) &&
				     !(is_word_byte(at[length - 1]) && is_word_byte(at[length]));

			sentence_add(&after, "%.*s", found ? INT_MAX : 1, found ? (*pairs)[1] : at);
			at += found ? length : 1;
		}
		text = sentence_finish(&after);
	}
	return text;
}

/* Drops each path that ends in `separator`, as in "core::cell::" or "github.com/a/". */
static char *without_paths(const char *name, const char *separator, const char *also_in_paths)
{
	char *text = xstrdup(name), *end = text;

	while (*name) {
		if (!starts_with(name, separator)) {
			*end++ = *name++;
			continue;
		}
		while (end > text && (is_word_byte(end[-1]) || strchr(also_in_paths, end[-1])))
			end--;
		name += strlen(separator);
	}
	*end = '\0';
	return text;
}

/* The paths in rustc's names go through private modules, so the source must import each type. */
static char *name_rust_type(struct speller *speller, Dwarf_Die *user)
{
	Dwarf_Die type;

	if (!type_of(user, &type) || !enter(speller))
		return xstrdup("()");

	struct sentence text = {};

	if (dwarf_tag(&type) == DW_TAG_array_type) {
		autofree char *element = name_rust_type(speller, &type);
		Dwarf_Die range;

		sentence_add(&text, "[%s; %lu]", element,
			     dwarf_child(&type, &range) ? 0 : die_number(&range, DW_AT_count, 0));
	} else {
		autofree char *bare = without_paths(dwarf_diename(&type) ?: "{", "::", "");
		autofree char *name = respell(bare, rust_spellings);

		sentence_add(&text, "%s", name);
		speller->failed |= !!strchr(name, '{'); /* a closure's has no spelling */
	}
	speller->depth--;
	return sentence_finish(&text);
}

static char *declare_go(struct speller *speller, Dwarf_Die *member)
{
	autofree char *own = without_paths(type_name(speller->type), "/", ".-");
	autofree char *package = xstrndup(own, strcspn(own, ".") + 1);
	Dwarf_Attribute embedded;
	bool is_embedded = false;
	Dwarf_Die type;

	speller->failed |= !type_of(member, &type) || !dwarf_diename(&type);
	if (speller->failed)
		return xstrdup("");

	autofree char *qualified = without_paths(dwarf_diename(&type), "/", ".-");
	autofree char *name = respell(qualified, (const char *const[][2]){ { package, "" }, {} });

	dwarf_formflag(dwarf_attr(member, GO_EMBEDDED_FIELD, &embedded), &is_embedded);
	return is_embedded ? take(name) : xasprintf("%s %s", dwarf_diename(member) ?: "_", name);
}

static char *declare_member(struct speller *speller, Dwarf_Die *member)
{
	if (speller->type->language == LANGUAGE_GO)
		return declare_go(speller, member);
	if (speller->type->language != LANGUAGE_RUST) {
		autofree char *text = declare_c_member(speller, member);

		return respell(text, c_spellings);
	}

	autofree char *type = name_rust_type(speller, member);
	const char *name = dwarf_diename(member) ?: "__0";

	/* The members of a tuple struct go by number, which a gap would change. */
	speller->failed |= starts_with(name, "__") && isdigit((unsigned char)name[2]) &&
			   speller->type->members.count > 1;
	return starts_with(name, "__0") ? take(type) : xasprintf("%s: %s", name, type);
}

static const struct member *member_of(const struct type *type, Dwarf_Die *die)
{
	vec_for_each(member, &type->members)
		if (member->key == die->addr)
			return member;
	return NULL;
}

/* clang and gcc give a member the alignment of its type too, where that has one. */
static bool asks_for_alignment(struct speller *speller, Dwarf_Die *member)
{
	Dwarf_Die type;

	return type_of(member, &type) &&
	       die_number(member, DW_AT_alignment, 0) > alignment_of(speller, &type);
}

static void add_member(struct speller *speller, struct type_pool *pool,
		       struct spelled_record *record, Dwarf_Die *die, const struct member *member)
{
	autofree char *text = declare_member(speller, die);
	uint64_t alignment = alignment_of(speller, die);
	bool artificial = dwarf_hasattr(die, DW_AT_artificial);
	struct spelled_member *last =
		record->members.count ? &record->members.items[record->members.count - 1] : NULL;
	struct declared_member row = {
		.offset = member->offset,
		.size = member->bitfield_bytes ?: type_complete(member->type)->size,
		/* In a packed struct, a member has less than its type. */
		.alignment = lowest_bit(alignment | member->offset | speller->type->size |
					MAX_ALIGNMENT),
		.flags = member->bitfield_bytes ? MEMBER_BITFIELDS : 0,
		.file_line = member->declared.line,
	};

	if (last && last->row.flags & row.flags && row.offset >= last->row.offset) {
		last->row.size = row.offset + row.size - last->row.offset;
		last->declaration =
			type_pool_keep(pool, xasprintf("%s; %s", last->declaration, text));
		speller->failed |= strlen(last->declaration) > MAX_DECLARATION;
		return;
	}
	row.flags |= asks_for_alignment(speller, die) ? MEMBER_ALIGNED : 0;
	row.flags |= artificial || dwarf_tag(die) == DW_TAG_inheritance ? MEMBER_BASE : 0;
	row.flags |= member->type->kind == TYPE_ARRAY && !row.size ? MEMBER_OPEN : 0;
	speller->failed |= strlen(text) > MAX_DECLARATION;
	vec_push(&record->members,
		 ((struct spelled_member){ row, member->name,
					   artificial ? NULL : type_pool_keep(pool, take(text)) }));
}

static int compare_offsets(const void *left, const void *right)
{
	const struct spelled_member *a = left, *b = right;

	return COMPARE(a->row.offset, b->row.offset) ?: COMPARE(a->row.size, b->row.size);
}

static char *own_name(const struct type *type, Dwarf_Die *die)
{
	const char *name = dwarf_diename(die) ?: type->name;

	if (!name)
		return NULL;
	if (type->language != LANGUAGE_GO)
		return without_paths(name, "::", "");

	autofree char *qualified = without_paths(name, "/", ".-");

	return xstrdup(strchr(qualified, '.') ? strchr(qualified, '.') + 1 : qualified);
}

bool dwarf_spell_record(struct dwarf_index *index, struct type_pool *pool, const struct type *type,
			Dwarf_Die *die, struct spelled_record *record)
{
	struct speller speller = { .index = index, .type = type };
	const char *name = type_pool_keep(pool, own_name(type, die));

	/* Tuples, closures and Go's literal types have no declaration. */
	if (type->kind != TYPE_STRUCT || type->hides_members || type->members.count > MAX_MEMBERS ||
	    type->language == LANGUAGE_UNKNOWN || (name && (*name == '(' || strchr(name, '{'))))
		return false;
	die_for_each_child(child, die) {
		const struct member *member = member_of(type, &child);

		if (member)
			add_member(&speller, pool, record, &child, member);
	}
	vec_sort(&record->members, compare_offsets);
	record->name = name;
	record->row = (struct declared_record){
		.size = type->size,
		.alignment = lowest_bit(alignment_of(&speller, die) | type->size | MAX_ALIGNMENT),
		.flags = (dwarf_tag(die) == DW_TAG_class_type ? RECORD_CLASS : 0) |
			 (name && !dwarf_diename(die) ? RECORD_TYPEDEF : 0),
		.file_line = type->declared.line,
	};
	return !speller.failed && record->members.count;
}
