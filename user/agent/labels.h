/* The labels of the agent's series. docs/agent.md says what each holds. */
#pragma once

#include "analyze/findings/findings.h"

/* Of one label's value, before it is escaped. */
#define MAX_LABEL_BYTES 200

/*
 * `verdict="…",data="…",…` for an access, with nothing in it that a restart would change. The
 * caller frees it.
 */
char *labels_of(const struct profile *profile, const struct access *access, enum verdict verdict);

/* `verdict="…",data="…"` for a line or a group, and `program="…",cgroup="…"`. Free them. */
char *finding_labels(const struct profile *profile, const struct finding *finding);
char *task_labels(const struct profile *profile, const struct task *task);

/* The labels of the series that take what no other has room for. */
#define OVERFLOW_FINDING "verdict=\"overflow\",data=\"[other]\","
#define OVERFLOW_TASK "program=\"[other]\",cgroup=\"[other]\""
#define OVERFLOW_LABELS OVERFLOW_FINDING "function=\"[other]\"," OVERFLOW_TASK

/* Printable text as a label's value: cut, escaped, and without quotes. The caller frees it. */
char *label_escape(const char *text);
