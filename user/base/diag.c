#include "base/diag.h"

#include <errno.h>
#include <stdarg.h>

#include "base/alloc.h"
#include "base/text.h"

static diag_sink *current_sink;
static void *current_context;

void diag_redirect(diag_sink *sink, void *context)
{
	current_sink = sink;
	current_context = context;
}

void diag_print(enum diag_level level, const char *format, ...)
{
	int saved_errno = errno;
	char raw[4096];
	va_list args;

	va_start(args, format);
	vsnprintf(raw, sizeof(raw), format, args);
	va_end(args);

	autofree char *message = text_printable(raw);

	if (current_sink) {
		current_sink(level, message, current_context);
	} else {
		/* On a terminal, first clear the progress line. */
		fprintf(stderr, "%sbpfc2c: %s%s\n", isatty(STDERR_FILENO) ? "\r\033[K" : "",
			level == DIAG_WARNING ? "warning: " : "", message);
	}
	errno = saved_errno;
}
