/* The kinds of page, and what the subject of each is. */
#pragma once

#include "tui/page.h"

/* The lists, which have none. */
extern const struct page_type lines_page, sites_page, functions_page, branches_page;

extern const struct page_type line_page, group_page, site_page; /* a finding_key() */
extern const struct page_type callers_page;    /* the key of a row of functions_page */
extern const struct page_type annotation_page; /* a code_key() */
extern const struct page_type help_page, messages_page;

/* What a page says when its subject has left the profile of a live run. */
#define SUBJECT_GONE "It has had no samples lately. Press q to go back."
