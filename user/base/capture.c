#include "base/capture.h"

#include "base/alloc.h"
#include "base/diag.h"

static void __attribute__((noreturn)) out_of_memory(void)
{
	diag_print(DIAG_ERROR,
		   "out of memory. Raise the memory limit, or ask for a shorter report.");
	exit(EXIT_FAILURE);
}

FILE *capture_start(struct capture *capture)
{
	capture->out = open_memstream(&capture->text, &capture->size);
	if (!capture->out)
		out_of_memory();
	return capture->out;
}

char *capture_finish(struct capture *capture)
{
	if (ferror(capture->out) || fclose(take(capture->out)) || !capture->text)
		out_of_memory();
	return take(capture->text);
}
