/* The errors and warnings of the code under test. */
#pragma once

/* Collects messages instead of printing them, and forgets the earlier ones. */
void capture_messages(void);

/* Those collected so far, a line each. */
const char *captured_messages(void);

/* Fails the test unless one of them holds `part`; then forgets them. */
void assert_message(const char *part);
