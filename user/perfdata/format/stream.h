/* Cuts a source into records: unpacks compressed ones, and passes over trace payloads. */
#pragma once

#include "perfdata/format/record.h"
#include "perfdata/format/source.h"

/*
 * Takes a record, and any from the kernel that it wants of the bytes that follow it. Gives the size
 * of all that it took, or 0 to stop. The bytes last only for the call.
 */
typedef size_t stream_handler(void *context, const struct record *record, struct reader following);

/* Hands over every record in the order of the file, up to the end or the first damage. */
void stream_records(struct file_source *source, stream_handler *handle, void *context);
