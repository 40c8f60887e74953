/* Lines with one cause that are contended together, though none is hot. Each group is one finding.
 */
#pragma once

#include "analyze/findings/gather.h"

/*
 * `listed` has the finding of each gathered line that is contended by itself, or NULL. The entries
 * of those that a group takes in are cleared.
 */
finding_list find_groups(const struct finding **listed, const struct gathered *gathered);
