#include "symbols/code/demangle.h"

#include <setjmp.h>
#include <string.h>

#include "base/alloc.h"
#include "symbols/sandbox/query.h"
#include "symbols/sandbox/sandbox.h"

/* Keeps out the rest of libiberty, which has its own xcalloc() and ARRAY_SIZE. */
#define LIBIBERTY_H
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/ansidecl.h>
#include <libiberty/demangle.h>
#else /* as on Fedora */
#include <ansidecl.h>
#include <demangle.h>
#endif

/* Back-references let a short name expand exponentially. A longer result stays mangled. */
#define MAX_DEMANGLED 32768

struct demangled_name {
	char text[MAX_DEMANGLED];
	size_t length;
	jmp_buf full;
};

typedef int demangler(const char *name, int options, demangle_callbackref append, void *context);

bool is_mangled(const char *name)
{
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

static void append(const char *piece, size_t length, void *context)
{
	struct demangled_name *output = context;

	if (length > sizeof(output->text) - output->length)
		longjmp(output->full, 1);
	memcpy(output->text + output->length, piece, length);
	output->length += length;
}

static char *demangle_with(demangler *run, const char *name)
{
	struct demangled_name output;

	output.length = 0;
	if (setjmp(output.full))
		return NULL;
	if (!run(name, DMGL_PARAMS | DMGL_ANSI, append, &output))
		return NULL;
	return xstrndup(output.text, output.length);
}

static size_t answer_demangled(const struct query *query, void *answer)
{
	autofree char *plain = demangle(query->text);

	return snprintf(answer, QUERY_BYTES, "%.*s", QUERY_BYTES - 1, plain);
}

static char *demangle_in_worker(const char *name)
{
	char plain[QUERY_BYTES];

	query_run(&(struct query){ answer_demangled, .text = name }, plain, sizeof(plain));
	return plain[0] ? xstrndup(plain, sizeof(plain)) : xstrdup(name);
}

char *demangle(const char *name)
{
	if (is_mangled(name) && !sandbox_inside())
		return demangle_in_worker(name);

	autofree char *bare = xstrndup(name, strcspn(name, "@"));
	autofree char *plain = NULL;

	/* Rust goes first: its older mangling is also valid C++. */
	if (is_mangled(bare))
		plain = demangle_with(rust_demangle_callback, bare)
				?: demangle_with(cplus_demangle_v3_callback, bare);
	return xasprintf("%s%s", plain ?: bare, strcmp(name + strlen(bare), "@plt") ? "" : "@plt");
}
