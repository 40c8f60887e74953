/*
 * Errors and warnings. The function that knows the cause reports it, once, with the remedy, and
 * returns -1 or NULL; its callers only pass the failure on. Names in a message are made printable.
 */
#pragma once

enum diag_level {
	DIAG_ERROR,
	DIAG_WARNING,
	DIAG_NOTE,
};

void diag_print(enum diag_level level, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Reports an error, and is -1. */
#define fail(...) (diag_print(DIAG_ERROR, __VA_ARGS__), -1)
#define warning(...) diag_print(DIAG_WARNING, __VA_ARGS__)
#define note(...) diag_print(DIAG_NOTE, __VA_ARGS__)

#define warning_once(...)                     \
	do {                                  \
		static _Bool warned_;         \
		if (!warned_)                 \
			warning(__VA_ARGS__); \
		warned_ = 1;                  \
	} while (0)

typedef void diag_sink(enum diag_level level, const char *message, void *context);

/* Sends messages to `sink`; NULL sends them to standard error again. */
void diag_redirect(diag_sink *sink, void *context);
