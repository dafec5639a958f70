// Between rows and the cells of an inlined table. The bridge describes the functions that Rust calls.
#pragma once

#include "engine/engine.hpp"

namespace ducklake {

struct Writer;
struct WriteSpec;

//! Returns false if the rows have to go to a file.
bool OfferInline(const Engine &engine, const Writer &writer, const WriteSpec &spec,
                 const std::deque<unique_ptr<ColumnDataCollection>> &rows);
std::shared_ptr<Native> DecodeInlined(const Engine &engine, rust::Slice<const Field> columns,
                                      rust::Slice<const Cell> cells);
Cell RecodeCell(const Engine &engine, const Field &column, const Cell &cell, bool natively);

} // namespace ducklake
