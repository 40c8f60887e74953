#include "base/file.h"

#include <limits.h>
#include <stdarg.h>

#include "base/alloc.h"

char *file_text(const char *path, ...)
{
	autofree char *text = NULL;
	char name[PATH_MAX];
	size_t size = 0;
	va_list args;

	va_start(args, path);
	vsnprintf(name, sizeof(name), path, args);
	va_end(args);

	autofclose FILE *file = fopen(name, "re");

	if (!file)
		return NULL;
	if (getdelim(&text, &size, '\0', file) >= 0)
		return take(text);
	return ferror(file) ? NULL : xstrdup("");
}
