/* Parses the input as a command line whose words end with NUL or a newline. Nothing is run. */
#include <string.h>

#include "base/clock.h"
#include "base/diag.h"
#include "cli/options/option_table.h"
#include "cli/options/parse.h"

#define NOW_NS (1769851800 * NS_PER_S)

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void count_errors(enum diag_level level, const char *message, void *errors)
{
	*(int *)errors += level == DIAG_ERROR && *message;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	autofree char *text = memcpy(xcalloc(size + 1, 1), bytes, size);
	autofree string_list words = {};
	struct options options;
	int errors = 0;

	/* Each word is an allocation of its own, so that ASan sees a read past its end. */
	for (size_t at = 0; at < size; at += strcspn(text + at, "\n") + 1)
		vec_push(&words, xstrndup(text + at, strcspn(text + at, "\n")));
	vec_push(&words, (char *)NULL);
	diag_redirect(count_errors, &errors);

	int status = options_parse(&options, words.items, NOW_NS);

	/* A refusal has exactly one message, and a run never loses the target that it was given. */
	if (errors != (status < 0))
		abort();
	if (!status && !options.help && !options.version && option_given(&options, "pid") &&
	    !options.collect.target.pid_count)
		abort();
	options_deinit(&options);
	vec_for_each(word, &words)
		free(*word);
	return 0;
}
