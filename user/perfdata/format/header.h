/*
 * What describes a recording. The file form has it in sections around the data; the pipe form
 * sends it as records, ahead of the samples.
 */
#pragma once

#include "perfdata/format/events.h"
#include "perfdata/format/host.h"
#include "perfdata/format/source.h"

struct recording {
	struct file_source source;
	struct file_events events;
	struct recorded_host *host;
};

void recording_init(struct recording *recording, FILE *file, const char *name);
void recording_deinit(struct recording *recording);

/* Reads all but the records, and leaves the source at the first. Reports a failure. */
int recording_read_header(struct recording *recording);

/* Takes in a record of one of perf's own types. Those that describe nothing are ignored. */
void recording_describe(struct recording *recording, const struct record *record);
