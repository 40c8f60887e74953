/* The small text files of /proc and /sys. Each path is a printf format. */
#pragma once

/* The whole text, which the caller frees; NULL with errno set if it cannot be read. */
char *file_text(const char *path, ...) __attribute__((format(printf, 1, 2)));
