// A statement outside a transaction commits before it returns its result, so that it can run again after a conflict.
#pragma once

#include "engine/engine.hpp"

namespace ducklake {

//! Arranges that for a bound statement, if it writes to a lake and could run again.
void CommitBeforeResult(Binder &binder, BoundStatement &statement);
//! Call it before the optimizer runs.
void PrepareForReruns(ClientContext &context, LogicalOperator &plan);

} // namespace ducklake
