// Reads of one part that Rust asks for. The bridge describes each function.
#pragma once

#include "engine/engine.hpp"

namespace ducklake {

struct PartRead;

bool ContainsNull(const Engine &engine, rust::Box<PartRead> part, const Field &column);
void ReadRows(const Engine &engine, rust::Box<PartRead> part, rust::Slice<const Field> columns,
              rust::Slice<const rust::String> expressions, double share, int64_t seed, RowReceiver &receiver);

} // namespace ducklake
