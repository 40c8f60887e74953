#include "symbols/types/type.h"

#include <fnmatch.h>
#include <string.h>

#include "arch/instruction.h"

/* The first pattern that matches decides. Those for C hold in C++ too. */
static const struct {
	enum language language;
	const char *pattern;
	enum type_role role;
} roles[] = {
	{ LANGUAGE_C, "pthread_*_t", ROLE_WRAPPER },
	{ LANGUAGE_C, "__pthread_*", ROLE_WRAPPER },
	{ LANGUAGE_C, "sem_t", ROLE_WRAPPER },
	{ LANGUAGE_C, "mtx_t", ROLE_WRAPPER },
	{ LANGUAGE_C, "cnd_t", ROLE_WRAPPER },
	{ LANGUAGE_C, "atomic_flag", ROLE_WRAPPER },
	/* Linux's own. */
	{ LANGUAGE_C, "atomic_t", ROLE_WRAPPER },
	{ LANGUAGE_C, "atomic64_t", ROLE_WRAPPER },
	{ LANGUAGE_C, "refcount_struct", ROLE_WRAPPER },
	{ LANGUAGE_C, "raw_spinlock", ROLE_WRAPPER },
	{ LANGUAGE_C, "qspinlock", ROLE_WRAPPER },
	{ LANGUAGE_C, "qrwlock", ROLE_WRAPPER },
	{ LANGUAGE_C, "spinlock", ROLE_WRAPPER },
	{ LANGUAGE_CXX, "std::pair<*", ROLE_OWN },
	{ LANGUAGE_CXX, "std::_Sp_counted_base<*", ROLE_COUNTED },
	{ LANGUAGE_CXX, "std::*", ROLE_WRAPPER },
	{ LANGUAGE_CXX, "__gnu_cxx::*", ROLE_WRAPPER },
	{ LANGUAGE_CXX, "boost::atomics::*", ROLE_WRAPPER },
	{ LANGUAGE_RUST, "alloc::sync::ArcInner<*", ROLE_COUNTED },
	{ LANGUAGE_RUST, "core::*", ROLE_WRAPPER },
	{ LANGUAGE_RUST, "alloc::*", ROLE_WRAPPER },
	{ LANGUAGE_RUST, "std::*", ROLE_WRAPPER },
	{ LANGUAGE_RUST, "crossbeam_utils::*", ROLE_WRAPPER },
	{ LANGUAGE_RUST, "lock_api::*", ROLE_WRAPPER },
	{ LANGUAGE_RUST, "parking_lot::*", ROLE_WRAPPER },
	{ LANGUAGE_RUST, "[&*]*", ROLE_WRAPPER }, /* slices and trait objects */
	{ LANGUAGE_GO, "sync.*", ROLE_WRAPPER },
	{ LANGUAGE_GO, "sync/atomic.*", ROLE_WRAPPER },
	{ LANGUAGE_GO, "internal/*", ROLE_WRAPPER },
	{ LANGUAGE_GO, "runtime/internal/*", ROLE_WRAPPER },
	{ LANGUAGE_GO, "\\[]*", ROLE_WRAPPER },
	{ LANGUAGE_GO, "runtime.[ei]face", ROLE_WRAPPER },
	{ LANGUAGE_GO, "string", ROLE_WRAPPER },
};

enum type_role type_role_of(const char *name, enum language language)
{
	for (size_t i = 0; name && i < ARRAY_SIZE(roles); i++)
		if ((roles[i].language == language ||
		     (roles[i].language == LANGUAGE_C && language == LANGUAGE_CXX)) &&
		    !fnmatch(roles[i].pattern, name, 0))
			return roles[i].role;
	return ROLE_OWN;
}

void type_pool_init(struct type_pool *pool)
{
	*pool = (struct type_pool){};
	table_init(&pool->types.table, sizeof(struct pooled_type), sizeof(void *));
}

void type_pool_deinit(struct type_pool *pool)
{
	table_for_each(id, &pool->types) {
		vec_free(&pool->types.rows[id].type->members);
		free(pool->types.rows[id].type);
	}
	table_deinit(&pool->types.table);
	vec_for_each(string, &pool->strings)
		free(*string);
	vec_free(&pool->strings);
}

struct type *type_pool_find(const struct type_pool *pool, const void *key)
{
	return pool->types.rows[table_find(&pool->types.table, &key)].type;
}

struct type *type_pool_add(struct type_pool *pool, const void *key, const struct type *type)
{
	struct type *copy = xcalloc(1, sizeof(*copy));

	*copy = *type;
	/* A type that refers to itself has been added by now, on the way down. */
	if (!key || type_pool_find(pool, key))
		key = copy;
	table_id(&pool->types, .key = key, .type = copy);
	return copy;
}

const char *type_pool_keep(struct type_pool *pool, char *string)
{
	return *vec_push(&pool->strings, string);
}

static char *array_name(const struct type *element, uint64_t count, enum language language)
{
	autofree char *length = count ? xasprintf("%lu", count) : xstrdup("");
	const char *name = type_name(element);
	int stem = strlen(name);

	if (language == LANGUAGE_RUST)
		return xasprintf("[%s; %s]", name, length);
	if (language == LANGUAGE_GO)
		return xasprintf("[%s]%s", length, name);
	/* In C the outer length comes first. */
	for (; element->kind == TYPE_ARRAY; element = element->target)
		stem = MIN(stem, (int)strlen(type_name(element->target)));
	return xasprintf("%.*s[%s]%s", stem, name, length, name + stem);
}

struct type type_array(struct type_pool *pool, struct type *element, uint64_t count,
		       enum language language)
{
	int64_t each = element->size ?: type_complete(element)->size;

	return (struct type){
		.kind = TYPE_ARRAY,
		.language = language,
		.name = type_pool_keep(pool, array_name(element, count, language)),
		.size = each && count <= (uint64_t)(MAX_TYPE_SIZE / each) ? each * count : 0,
		.target = element,
	};
}

struct type type_pointer(struct type_pool *pool, struct type *target, enum language language)
{
	return (struct type){
		.kind = TYPE_POINTER,
		.language = language,
		.name = type_pool_keep(
			pool, xasprintf("%s%s*", target ? type_name(target) : "void",
					target && target->kind == TYPE_POINTER ? "" : " ")),
		.size = WORD_SIZE,
		.target = target,
	};
}

struct type *type_complete(struct type *type)
{
	void (*complete)(struct type *) = take(type->complete);

	if (complete)
		complete(type);
	return type;
}

bool type_is_bytes(const struct type *type)
{
	return type->kind == TYPE_ARRAY && type->target->kind == TYPE_SCALAR &&
	       type->target->size == 1;
}

static bool holds_own(struct type *type, int depth)
{
	if (type->kind == TYPE_ARRAY)
		return type->size && !type_is_bytes(type);
	if (!type_is_record(type) || depth > MAX_TYPE_DEPTH)
		return false;
	if (type->role != ROLE_WRAPPER)
		return type_complete(type)->members.count;
	/* What C's locks have inside is padding or private. */
	if (type->language == LANGUAGE_C ||
	    (type->language == LANGUAGE_CXX && type_role_of(type->name, LANGUAGE_C)))
		return false;
	if (!type->holds_own) {
		type->holds_own = -1;
		vec_for_each(member, &type_complete(type)->members)
			if (member->type->name && holds_own(member->type, depth + 1))
				type->holds_own = 1;
	}
	return type->holds_own > 0;
}

bool type_holds_own(struct type *type)
{
	return holds_own(type, 0);
}

bool type_equal(const struct type *a, const struct type *b)
{
	return a == b ||
	       (a->kind == b->kind && a->size == b->size && !strcmp(type_name(a), type_name(b)) &&
		(a->name || a->declared.line == b->declared.line));
}

const char *type_name(const struct type *type)
{
	if (type->name)
		return type->name;
	if (type_is_record(type))
		return type->kind == TYPE_UNION ? "union {...}" : "struct {...}";
	return "?";
}
