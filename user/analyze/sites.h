/* Contention by instruction, which finds one pattern spread over many cool lines. */
#pragma once

#include "analyze/gather.h"

/* The findings' lines must be there already. */
void find_sites(struct findings *findings, const struct gathered *gathered);
