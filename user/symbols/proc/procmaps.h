#pragma once

#include "symbols/proc/mapping.h"

/* Parses a line of /proc/PID/maps. The mapping's path points into `line`, which is changed. */
bool procmaps_parse(char *line, struct mapping *mapping);

/* Opens the /proc directory of a process, or of a thread if the first has ended. A negative errno.
 */
int proc_open(uint32_t pid);
