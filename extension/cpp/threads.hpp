// Work of our own on DuckDB's threads.
#pragma once

#include "host_types.hpp"

namespace ducklake {

//! Runs `work` for each index on DuckDB's threads, and rethrows the first error.
void RunParallel(ClientContext &context, idx_t count, const std::function<void(idx_t)> &work);
idx_t ThreadCount(ClientContext &context);

} // namespace ducklake
