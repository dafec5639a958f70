// The reads that constraints ask for. The bridge describes each function.
#pragma once

#include "engine/engine.hpp"

namespace ducklake {

struct KeyReceiver;
struct PartRead;

void ReadRowKeys(const Engine &engine, rust::Box<PartRead> part, const Terms &terms, rust::Slice<const Field> numbers,
                 KeyReceiver &receiver);
rust::Vec<uint8_t> KeyOf(rust::Slice<const Field> columns, rust::Slice<const rust::String> texts);
bool FindRow(const Engine &engine, rust::Box<PartRead> part, const Terms &terms, rust::Str condition,
             rust::Vec<Text> &texts);

} // namespace ducklake
