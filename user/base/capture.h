/* Collects in memory what is printed to a stream. Exits if there is no more memory. */
#pragma once

#include <stdio.h>

struct capture {
	FILE *out;
	char *text;
	size_t size;
};

/* Gives `out`. The capture must stay where it is until it is finished. */
FILE *capture_start(struct capture *capture);

/* Closes the stream and gives the text, which the caller frees. */
char *capture_finish(struct capture *capture);
