// Brings rows into the form that Rust has chosen for their file.
#pragma once

#include "ducklake/src/bridge/write.rs.h"

namespace ducklake {

class FormApplier {
public:
	FormApplier(const WriteSpec &spec, FileForm form);

	const vector<LogicalType> &Types() const {
		return types;
	}
	//! For the Parquet writer, beyond those of the lake.
	child_list_t<Value> Options() const;
	//! Any thread may call it.
	unique_ptr<ColumnDataCollection> AsStored(ClientContext &context, unique_ptr<ColumnDataCollection> rows) const;

private:
	const WriteSpec &spec;
	FileForm form;
	vector<LogicalType> types;
};

} // namespace ducklake
