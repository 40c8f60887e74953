/* Contention by instruction: the code that the listed lines have in common. */
#pragma once

#include "analyze/findings/gather.h"

/* Sets what a finding has from its `code`: the address, kind and stride, and a typical line. */
void describe_site(struct finding *site, const struct gathered *gathered);

/*
 * Adds a redundant finding for each instruction that contends on listed lines, unless it stands for
 * one of the groups in `sites`. `listed` has the finding of each gathered line, or NULL.
 */
void add_sites(finding_list *sites, const struct finding *const *listed,
	       const struct gathered *gathered);
