/* The steps of annotation_init(), in the order in which it takes them. */
#pragma once

#include "analyze/annotate/annotation.h"

struct binary;

/* Sets `bytes` and `size`, or else `why`. `binary` is NULL for code that no file holds. */
enum obstacle annotation_read_code(struct annotation *annotation, struct binary **binary,
				   char **why);

/* Gives a lane to as many jumps as fit, the shortest first. */
void annotation_draw_jumps(struct annotation *annotation);

/* Fills in `names`, and each instruction's code and source rows. */
void annotation_add_source(struct annotation *annotation, const struct annotation_options *options);
