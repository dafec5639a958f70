// What the entry point calls. The bridge describes each function.
#pragma once

#include "rust/cxx.h"

namespace ducklake {

rust::String LinkedVersion();
void RegisterExtension(size_t database);

} // namespace ducklake
