/* A source file: every line of it must come out as text that cannot act on a terminal. */
#include <string.h>
#include <sys/mman.h>

#include "analyze/annotate/source_text.h"
#include "base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup(source_text_deinit) struct source_text text = {};
	autoclose int fd = memfd_create("source", 0);

	if (write(fd, data, size) != (ssize_t)size || source_text_read(&text, fd, size))
		abort();
	for (uint32_t number = 1; number <= text.starts.count; number++) {
		autofree char *line = source_text_line(&text, number);
		autofree char *again = text_printable(line);

		if (strcmp(line, again) != 0)
			abort();
	}
	return 0;
}
