#include "unit/messages.h"

#include <stdio.h>
#include <string.h>

#include "unit/unit.h"

#include "base/diag.h"

static char messages[8192];

static void keep_message(enum diag_level level, const char *message, void *context)
{
	size_t length = strlen(messages);

	snprintf(messages + length, sizeof(messages) - length, "%s\n", message);
}

void capture_messages(void)
{
	messages[0] = '\0';
	diag_redirect(keep_message, NULL);
}

const char *captured_messages(void)
{
	return messages;
}

void assert_message(const char *part)
{
	if (!*messages || !strstr(messages, part))
		fail_msg("expected \"%s\" in \"%s\"", part, messages);
	messages[0] = '\0';
}
