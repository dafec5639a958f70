// A call of a function whose rows Rust makes.
#pragma once

#include "ducklake/src/bridge/functions.rs.h"

namespace ducklake {

struct CallData : TableFunctionData {
	CallData(string lake, rust::Box<Call> call, bool is_slow, bool writes)
	    : lake(std::move(lake)), call(std::move(call)), is_slow(is_slow), writes(writes) {
	}
	bool SupportStatementCache() const override {
		return false;
	}

	string lake;
	rust::Box<Call> call;
	bool is_slow, writes;
};

//! Null unless the operator is such a call.
optional_ptr<CallData> CallOf(LogicalOperator &op);
//! The function's bind must return a CallData.
void MakeCall(TableFunction &function);
//! DuckDB 1.5 fails if a scan below a positional join blocks, so there a slow call stays on the scan's thread.
void KeepPositionalCallsInPlace(LogicalOperator &plan, bool is_positional = false);

} // namespace ducklake
