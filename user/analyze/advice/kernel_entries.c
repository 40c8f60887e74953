#include "analyze/advice/kernel_entries.h"

#include <string.h>

#include "base/sentence.h"
#include "base/text.h"

/* An entry with a smaller part of the busiest one's samples is not mentioned. */
#define LEAST_SHARE 0.25

struct entry {
	enum {
		BY_UNKNOWN,
		BY_SYSTEM_CALL,
		BY_CALLER,
		BY_PAGE_FAULT
	} kind;
	const char *name;
	double weight;
};

/*
 * The kernel calls its entries "__ARCH_sys_NAME". Without -g the stack has only the instruction
 * that made the call, which is most often in a wrapper that is named after it.
 */
static struct entry entry_of(const struct profile *profile, const struct access *access)
{
	struct stack frame = { access->code, access->stack };

	for (; frame.code; frame = profile->stacks.rows[frame.caller]) {
		const struct code *code = &profile->codes.rows[frame.code];
		const char *name = profile_text(profile, code->symbol);
		const char *call = strstr(name, "_sys_");

		if (!code->kernel)
			return (struct entry){ .kind = *name ? BY_CALLER : BY_UNKNOWN, name };
		if (starts_with(name, "__") && call)
			return (struct entry){ .kind = BY_SYSTEM_CALL, call + strlen("_sys_") };
		if (strstr(name, "page_fault") || !strcmp(name, "handle_mm_fault"))
			return (struct entry){ .kind = BY_PAGE_FAULT, "" };
		if (starts_with(name, "asm_"))
			break; /* an interrupt, which the program did not ask for */
	}
	return (struct entry){};
}

char *kernel_entries(const struct profile *profile, const struct finding *finding)
{
	autofree VEC(struct entry) entries = {};
	struct sentence text = {};
	double heaviest = 0;

	vec_for_each(placed, &finding->accesses) {
		struct entry own = entry_of(profile, placed->row), *found = NULL;

		if (!own.kind || !profile->codes.rows[placed->row->code].kernel)
			continue;
		vec_for_each(entry, &entries)
			if (entry->kind == own.kind && !strcmp(entry->name, own.name))
				found = entry;
		found = found ?: vec_push(&entries, own);
		found->weight += access_sightings(placed->row);
		heaviest = MAX(heaviest, found->weight);
	}
	vec_for_each(entry, &entries) {
		if (entry->weight < LEAST_SHARE * heaviest)
			continue;
		sentence_add(&text, "%s", text.length ? " and " : "");
		if (entry->kind == BY_PAGE_FAULT)
			sentence_add(&text, "page faults");
		else
			sentence_add(&text, "the system call %s`%s`",
				     entry->kind == BY_CALLER ? "in " : "", entry->name);
	}
	return text.length ? sentence_finish(&text) : NULL;
}
