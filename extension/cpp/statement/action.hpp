// The plans of statements for which DuckDB's own operators would reach for its storage.
#pragma once

#include "values/values.hpp"

namespace ducklake {

using Work = std::function<void(ClientContext &)>;

//! A plan that does the work, after any other plan, and gives no row of one column.
unique_ptr<LogicalOperator> Action(LogicalType type, Work work, unique_ptr<LogicalOperator> first = nullptr);
bool IsAction(LogicalOperator &plan);
//! Makes ANALYZE and VACUUM of a lake's table do nothing. COPY FROM DATABASE asks the lake for its indexes, and out of
//! a lake it fills parents before their children.
void KeepFromStorage(ClientContext &context, unique_ptr<LogicalOperator> &plan);

} // namespace ducklake
