#pragma once

/* What the module's secret word holds: an address that a test program can map. */
#define FAKEDEV_SECRET 0x10000040UL
