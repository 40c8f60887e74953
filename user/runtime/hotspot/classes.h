/* The JVM's record of a class, which it calls a Klass: its name, its source file and its fields. */
#pragma once

#include "runtime/hotspot/tables.h"

#define NAME_SIZE 512

/* A class gives the size of its instances, or else this for an array. */
#define is_array_layout(layout) ((int32_t)(layout) < 0)
#define array_header_size(layout) ((layout) >> 16 & 0xff)
#define array_element_shift(layout) ((layout)&3)

/* Whether a Klass starts there. Next to nothing else passes. */
bool is_klass(const struct jvm *jvm, uint64_t address);

/* Whether it is java.lang.Class, whose instances, the mirrors, hold the static fields of others. */
bool is_mirror_klass(const struct jvm *jvm, uint64_t klass);

/* These give "" for what cannot be read. */

/* As Java spells it: "com.shop.Stats", "long[]". */
void klass_name(const struct jvm *jvm, uint64_t klass, char name[NAME_SIZE]);
/* "com/shop/Stats.java" */
void klass_file(const struct jvm *jvm, uint64_t klass, char path[NAME_SIZE]);
/* An entry of a constant pool. */
void pool_text(const struct jvm *jvm, uint64_t pool, uint32_t index, char text[NAME_SIZE]);

/* Adds the static or the other fields that the class itself declares. False unless it has all. */
bool add_fields(const struct jvm *jvm, uint64_t klass, bool statics, struct runtime_type *type);
