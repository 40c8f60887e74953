/* What can be said of a call instruction without its bytes. */
#pragma once

/* From its first byte to its last, at most. */
#define CALL_REACH 7
