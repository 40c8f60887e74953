/* Contention by instruction, which finds one pattern spread over many cool lines. */
#pragma once

#include "analyze/findings/gather.h"

/* `lines` are those that are listed. */
finding_list find_sites(const finding_list *lines, const struct gathered *gathered);
