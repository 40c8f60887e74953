/* The `object` and `type` of the runtime: Java's objects, and the JVM's own that threads share. */
#pragma once

#include "runtime/hotspot/tables.h"

void jvm_object(const struct jvm *jvm, const struct snapshot *snapshot,
		struct runtime_object *object);
void jvm_type(const struct jvm *jvm, uint64_t id, struct runtime_type *type);
