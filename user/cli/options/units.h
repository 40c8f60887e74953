/* Quantities as people type them. Each function is silent, and false if the text is not one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* "2", "0.5", "500ms", "10 s", "1h30m", "7d". A bare number is seconds. */
bool scan_time(const char *text, uint64_t *ns);

/* "4096", "500M", "1.5GiB", in powers of 1024. */
bool scan_size(const char *text, uint64_t *bytes);

/* "999", "10k", "4,000", "1kHz". */
bool scan_number(const char *text, uint64_t *number);

/* "0.5", "1%", "2,5 %". */
bool scan_percent(const char *text, double *percent);

/*
 * A point in time, in nanoseconds since the Unix epoch: "2026-01-31T09:30:00Z", "2026-01-31 09:30",
 * "09:30" (the last one), "yesterday", "2h ago", "2h", "@1769851800". Without a zone it is local.
 */
bool scan_timestamp(const char *text, uint64_t now_ns, uint64_t *ns);

/* "2026-01-31T09:30:00Z". The caller frees it. */
char *timestamp_text(uint64_t ns);
