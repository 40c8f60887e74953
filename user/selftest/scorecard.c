#include "selftest/scorecard.h"

#include <jansson.h>
#include <string.h>

static const char *const grade_names[] = {
	[GRADE_RIGHT] = "right",
	[GRADE_INCONCLUSIVE] = "inconclusive",
	[GRADE_WRONG] = "wrong",
};

static const char *const conclusions[] = {
	[GRADE_RIGHT] = "Every answer was right.",
	[GRADE_INCONCLUSIVE] = "The test is inconclusive.",
	[GRADE_WRONG] = "Some answers were wrong. Please put this table in a bug report.",
};

static const char *answer_name(enum verdict verdict)
{
	return verdict == NO_FINDING ? "none" : verdict_name(verdict);
}

/* Numbers the distinct reasons from 1, and adds this one if it is new. */
static size_t footnote(const char **notes, const char *reason)
{
	size_t i = 0;

	while (notes[i] && strcmp(notes[i], reason) != 0)
		i++;
	notes[i] = reason;
	return i + 1;
}

void scorecard_text(FILE *out, const struct scorecard *card)
{
	autofree const char **notes = xcalloc(card->trials.count + 1, sizeof(*notes));

	fprintf(out, "bpfc2c " BPFC2C_VERSION " on Linux %s%s\n%s\n", card->kernel,
		card->virtual ? ", in a virtual machine" : "", card->processor);
	if (card->no_hardware)
		fprintf(out, "Only the timer engine is tested: %s.\n", card->no_hardware);
	fputs("\nEngine  Workload          Expected       Found          Samples  Running  Result\n",
	      out);
	vec_for_each(trial, &card->trials) {
		fprintf(out, "%-7s %-17s %-14s %-14s %7lu  %6u%%  %s", trial->engine,
			trial->workload->name, answer_name(trial->workload->expected),
			answer_name(trial->found), trial->samples, trial->running,
			grade_names[trial->grade]);
		if (*trial->reason)
			fprintf(out, " [%zu]", footnote(notes, trial->reason));
		fputc('\n', out);
	}
	fputs("\nRunning is the part of a workload's time in which all of its threads ran at once.\n",
	      out);
	for (size_t i = 0; notes[i]; i++)
		fprintf(out, "[%zu] %s\n", i + 1, notes[i]);
	fprintf(out, "\n%s\n", conclusions[worst_grade(&card->trials)]);
}

void scorecard_json(FILE *out, const struct scorecard *card)
{
	json_t *trials = json_array();

	vec_for_each(trial, &card->trials)
		json_array_append_new(trials,
				      json_pack("{ss ss ss ss sI si ss ss?}", "engine",
						trial->engine, "workload", trial->workload->name,
						"expected", answer_name(trial->workload->expected),
						"found", answer_name(trial->found), "samples",
						(json_int_t)trial->samples, "running_percent",
						trial->running, "result", grade_names[trial->grade],
						"reason", *trial->reason ? trial->reason : NULL));

	json_t *root = json_pack("{si ss ss ss ss sb ss? ss so}", "version", 1, "view", "self-test",
				 "bpfc2c", BPFC2C_VERSION, "kernel", card->kernel, "processor",
				 card->processor, "virtual", card->virtual, "no_hardware",
				 card->no_hardware, "result",
				 grade_names[worst_grade(&card->trials)], "trials", trials);

	json_dumpf(root, out, JSON_INDENT(1));
	json_decref(root);
	fputc('\n', out);
}
