// The vendor's file holds the tiling structures of high-level APIs. Operators include it by habit;
// none of the emulated calls takes one.
#pragma once

#include <cstdint>
