/* The result of the self-test, fit for a bug report: it names no host, user or address. */
#pragma once

#include "selftest/score.h"

struct scorecard {
	const char *kernel, *processor;
	bool virtual;
	const char *no_hardware; /* why only the timer was tried; or NULL */
	trial_list trials;
};

void scorecard_text(FILE *out, const struct scorecard *card);
void scorecard_json(FILE *out, const struct scorecard *card);
