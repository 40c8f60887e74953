/* For processes whose language's runtime the loader has recognized. */
#pragma once

#include "sampler.h"

/* The loader sets this at the first. Until then, no sample need call these functions. */
extern volatile bool any_runtime;

/* That of the process's heap; 0 if it has none, or is being collected. */
__u32 read_epoch(const struct sample *sample);

/* The id of the running goroutine; 0 if none is known. */
__u32 read_routine(const struct sample *sample);

/* Tells the loader of an access, unless it lately has. Gives the epoch for the access's row. */
__u32 take_snapshot(const struct sample *sample, const struct touch *touch);
