/* Where an instruction is, in words. The caller frees each string. */
#pragma once

#include "report/report.h"

/* "symbol+0x12", else "libfoo.so+0x1234", else the address, else "[unknown]". */
char *code_label(const struct report *report, uint32_t code);

/* The real function that holds the code; without a name for it, as code_label(). */
char *code_function(const struct report *report, uint32_t code);

/* "[.] main", "[k] schedule", or for the kernel's unnamed code "[k] 0xffff...", as perf has it. */
char *mark_privilege(const char *function, bool kernel);

/*
 * The one frame to show for a code: the innermost that is not from a library's header, such as
 * <atomic> or core::sync::atomic. With --no-inline, the real function's. 0 if it has none.
 */
uint32_t code_own_frame(const struct report *report, uint32_t code);

/* "sharing.c:75"; "" if it is unknown, or with --no-source. */
char *source_label(const struct report *report, string_id file, uint32_t line);
char *frame_source(const struct report *report, uint32_t frame);

/* One line of text for a frame of a code. */
struct code_place {
	char *function; /* as code_label() where there is no source line to add to it */
	char *source;	/* as frame_source() */
	bool inlined;
};

typedef VEC(struct code_place) place_list;

/*
 * The real function, then what was inlined into it, down to the library function that the user's
 * own frame calls. There is always at least one.
 */
place_list code_places(const struct report *report, uint32_t code);
void places_free(place_list *places);

/* What follows the function: "  sharing.c:55 (inlined)". */
char *place_suffix(const struct code_place *place);

/* "bump  sharing.c:55 (inlined)", with the name shortened so that it fits in `columns`. */
char *place_text(const struct code_place *place, size_t columns);
