/*
 * What the JSON of every view has in common. Each function that gives a json_t gives a new
 * reference, and each obeys the report's options: hide_addresses, no_inline, no_source, compact.
 */
#pragma once

#include <jansson.h>

#include "report/report.h"

/* json_object_set_new(), which takes over `value`. */
#define json_put(object, key, value) json_object_set_new_nocheck(object, key, value)

/* "address_lost", as in "samples". */
const char *fate_name(enum fate fate);

/* The outer object, with everything up to "samples". The view adds its own members. */
json_t *envelope_json(const struct report *report, const char *view);

/* Prints the object and a newline, and releases it. */
int envelope_print(FILE *out, const struct report *report, json_t *root);

/* CODE: {"ip", "dso", "build_id", "symbol", "frames"...}. An `ip` of 0 means the code's own. */
json_t *code_json(const struct report *report, uint32_t code, uint64_t ip);

/* Adds the members of CODE to an object. */
void code_json_add(json_t *object, const struct report *report, uint32_t code, uint64_t ip);

/* Adds "function", "file" and "line", each null if it is 0. */
void source_json_add(json_t *object, const struct report *report, string_id function,
		     string_id file, uint32_t line);

json_t *address_json(const struct report *report, uint64_t address); /* "0x1f", or null if hidden */
json_t *string_json(const struct report *report, string_id string);  /* null for 0 */
json_t *count_json(uint64_t count);
json_t *decimal_json(double value);  /* to three places; null if it is not finite */
json_t *measured_json(double value); /* the same, and null for 0 */
json_t *sentence_json(char *text);   /* takes over `text`; null for NULL or "" */
