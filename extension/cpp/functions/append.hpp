// What Rust asks about the source of an `append`. The bridge describes each function.
#pragma once

#include "values/values.hpp"

namespace ducklake {

class SourceInspector {
public:
	//! `binder` is that of the statement, whose common table expressions a source may name.
	explicit SourceInspector(Binder &binder) : binder(binder) {
	}

	rust::Vec<rust::String> FindRelation(rust::Str name) const;
	rust::Vec<Field> Describe(rust::Str query) const;
	rust::Vec<rust::String> Scans(rust::Str query) const;
	void QueryFiles(rust::Str query, RowReceiver &receiver) const;
	void QuerySession(rust::Str query, RowReceiver &receiver) const;

private:
	BoundStatement Bind(SelectStatement &select) const;
	void Run(unique_ptr<SQLStatement> statement, RowReceiver &receiver) const;

	Binder &binder;
};

} // namespace ducklake
