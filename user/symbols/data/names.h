/* Naming the data on cachelines. docs/data-names.md says what can be named, and how. */
#pragma once

#include "symbols/machine/machine.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

/*
 * Fills in each line's id, data and type, the profile's fields, and each access's field. The codes
 * must have been named already. Every line gets an id; anything else that is in doubt stays 0.
 */
void name_data(struct machine *machine, struct profile *profile);
