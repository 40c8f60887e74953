/* A recording's records in order of time. A second thread reads, unpacks and orders them. */
#pragma once

#include "perfdata/format/header.h"

/* Gives false to stop. The record's bytes last only for the call. */
typedef bool record_handler(void *context, const struct record *record);

/*
 * Hands over the records that follow the header, on the calling thread. Damage is reported there
 * too, in its turn. The handler may use all of the recording, except for reading its source.
 */
void feed_records(struct recording *recording, record_handler *handle, void *context);
