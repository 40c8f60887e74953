/* The table of commands. */
#pragma once

#include "cli/options/options.h"

enum operands {
	OPERANDS_NONE,
	OPERANDS_FILES,
	OPERANDS_SYMBOL,
};

struct command {
	const char *name; /* "" for the default */
	const char *usage;
	const char *summary;
	enum operands operands;
	enum view view;
	uint64_t interval_ns;  /* the default */
	double max_overhead;   /* likewise */
	uint64_t memory_limit; /* likewise */
};

extern const struct command commands[COMMAND_COUNT];

/* Sets of commands. */
#define IN(name) (1U << COMMAND_##name)
#define IN_ALL ((1U << COMMAND_COUNT) - 1)
#define IN_LIVE_VIEWS (IN(CACHELINES) | IN(BRANCHES) | IN(PROFILE) | IN(ANNOTATE))
#define IN_VIEWS (IN_LIVE_VIEWS | IN(REPORT))
#define IN_ANY_VIEW (IN(TOP) | IN(RECORD)) /* these take from a file whatever it holds */
#define IN_SAMPLERS (IN_LIVE_VIEWS | IN(RECORD) | IN(TOP) | IN(AGENT))

/* "`bpfc2c record`", for messages. The caller frees it. */
char *command_title(enum command_id command);
