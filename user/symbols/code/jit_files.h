/* The files in which a runtime lists its compiled code. */
#pragma once

#include "symbols/code/jit_cover.h"
#include "symbols/machine/image.h"

/* In the worker: answers from the process's jitdump file, or else from its map. */
void jit_files_resolve(const struct image *image, struct jit_symbol *symbols, size_t count);

/* In the parent: opens the file that the worker asked for. -1 if it cannot be used. */
int jit_files_open(const struct image *image, const char *request);
