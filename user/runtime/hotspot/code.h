/* The `code` and `method` of the runtime: compiled methods, stubs and the interpreter. */
#pragma once

#include "runtime/hotspot/tables.h"

void jvm_code(const struct jvm *jvm, uint64_t address, struct runtime_code *code);
void jvm_method(const struct jvm *jvm, uint64_t method, struct runtime_code *code);
