/*
 * Where a report goes. A file is private to the user who ran bpfc2c, or who ran sudo. One that is
 * there already stays whole until its successor is.
 */
#pragma once

#include "cli/options/options.h"
#include "profile/storage/replacement.h"

enum output_kind {
	OUTPUT_TEXT,
	OUTPUT_BINARY,	/* refused on a terminal */
	OUTPUT_PROFILE, /* binary, and never written through a symbolic link */
};

struct output {
	FILE *file;
	char *name;
	bool is_file;	/* `file` is the replacement's, not one of our standard descriptors */
	bool committed; /* the replacement has its name; later reports are appended */
	struct replacement replacement;
};

/* Opens `path`, or standard output for NULL. Call output_deinit() even if it fails. */
int output_init(struct output *output, const char *path, enum output_kind kind);

/* Removes what was never committed. */
void output_deinit(struct output *output);

/* Makes what was written visible under the file's name, or reports why it cannot. */
int output_commit(struct output *output);

/* Whether a commit failed because the reader had left, as `head` does. That is not reported. */
bool output_pipe_closed(void);

/* Fails if the output is one of the inputs. */
int output_check_inputs(const struct options *options);

/* Whether text for `fd` gets colours, by --color, NO_COLOR and TERM. */
bool wants_color(const struct options *options, int fd);

/* Whether `fd` is a terminal that knows escape sequences. */
bool is_smart_terminal(int fd);
