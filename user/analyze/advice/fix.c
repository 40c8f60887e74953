#include "analyze/advice/fix.h"

#include <string.h>

const char *fix_kind_name(enum fix_kind kind)
{
	static const char *const names[FIX_KIND_COUNT] = {
		[FIX_SPLIT_STRUCT] = "split-struct",
		[FIX_PAD_STRUCT] = "pad-struct",
		[FIX_PAD_VARIABLES] = "pad-variables",
		[FIX_PAD_ELEMENTS] = "pad-elements",
		[FIX_PAD_OBJECTS] = "pad-objects",
		[FIX_ALIGN_PAYLOAD] = "align-payload",
		[FIX_ALIGN_BLOCKS] = "align-blocks",
		[FIX_USE_BLOCKS] = "use-blocks",
		[FIX_SEPARATE_BYTES] = "separate-bytes",
		[FIX_ALLOCATE_ALIGNED] = "allocate-aligned",
		[FIX_RAISE_ALIGNMENT] = "raise-alignment",
		[FIX_ALIGN_ACCESS] = "align-access",
		[FIX_LOCAL_COPY] = "local-copy",
		[FIX_REFERENCE_COUNT] = "reference-count",
		[FIX_ALLOCATOR] = "allocator",
		[FIX_BARRIER] = "barrier",
		[FIX_READ_WRITE_LOCK] = "read-write-lock",
		[FIX_LOCK] = "lock",
		[FIX_QUEUE] = "queue",
		[FIX_LOCK_TABLE] = "lock-table",
		[FIX_TABLE] = "table",
		[FIX_ONE_WRITER] = "one-writer",
		[FIX_COUNTER] = "counter",
		[FIX_LIBRARY] = "library",
		[FIX_KERNEL] = "kernel",
		[FIX_RUNTIME] = "runtime",
		[FIX_SAMPLE_LONGER] = "sample-longer",
	};

	return names[kind];
}

struct fix *advice_add(struct advice *advice, enum fix_kind kind, const struct dialect *dialect,
		       uint32_t part)
{
	struct fix fix = { .kind = kind, .dialect = dialect };

	if (part)
		vec_push(&fix.parts, part);
	return vec_push(&advice->fixes, fix);
}

void advice_remove(struct advice *advice, struct fix *fix)
{
	vec_for_each(group, &fix->groups) {
		vec_free(&group->members);
		free(group->users);
	}
	vec_free(&fix->groups);
	vec_free(&fix->parts);
	free(fix->text);
	free(fix->declaration);
	advice->fixes.count--;
	memmove(fix, fix + 1, (advice->fixes.items + advice->fixes.count - fix) * sizeof(*fix));
}

void advice_deinit(struct advice *advice)
{
	while (advice->fixes.count)
		advice_remove(advice, &advice->fixes.items[advice->fixes.count - 1]);
	vec_free(&advice->fixes);
}
