/* Cuts a source into records: unpacks compressed ones, and passes over trace payloads. */
#pragma once

#include "perfdata/format/record.h"
#include "perfdata/format/source.h"

/* Gives false to stop. The record's bytes last only for the call. */
typedef bool record_handler(void *context, const struct record *record);

/* Hands over every record in the order of the file, up to the end or the first damage. */
void stream_records(struct file_source *source, record_handler *handle, void *context);
