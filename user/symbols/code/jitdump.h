/* jit-PID.dump, a runtime's log of the code that it compiles, with the source lines of some. */
#pragma once

#include "base/reader.h"
#include "symbols/code/jit_cover.h"

/*
 * Answers the questions, which are sorted by address. An address that code of different names held
 * gets no name, and one that any two held gets no line. The file may end within a record, as it
 * does while the runtime writes. False if it is no jitdump file.
 */
bool jitdump_resolve(struct reader file, struct jit_symbol *symbols, size_t count);
