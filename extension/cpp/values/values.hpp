// Between DuckDB's types and values and the plain structs of the bridge.
#pragma once

#include "compat/compat.hpp"
#include "ducklake/src/bridge/values.rs.h"

namespace ducklake {

template <class TEXT>
string Std(const TEXT &text) {
	return string(text.data(), text.size());
}

template <class TEXT>
SqlName ToName(const TEXT &text) {
	return SqlName(Std(text));
}

template <class LIST>
vector<SqlName> ToNames(const LIST &texts) {
	vector<SqlName> names;
	for (auto &text : texts) {
		names.push_back(ToName(text));
	}
	return names;
}

//! For messages. Nothing is quoted.
template <class LIST>
string Dotted(const LIST &names) {
	string text;
	for (auto &name : names) {
		text += (text.empty() ? "" : ".") + Std(name);
	}
	return text;
}

template <class LIST>
rust::Slice<const typename LIST::value_type> Slice(const LIST &list) {
	return {list.data(), list.size()};
}

template <class T>
rust::Slice<const T> FlatSlice(Vector &vector, idx_t count) {
	Flatten(vector, count);
	return {FlatVector::GetData<T>(vector), count};
}

//! The values of a flat vector, to be written.
template <class T>
T *Writable(Vector &vector) {
	return const_cast<T *>(FlatVector::GetData<T>(vector));
}

Text SomeText(const string &text);
Text NoText();
rust::Vec<rust::String> Texts(const vector<SqlName> &names);
//! The text form, with times in UTC.
Text ToText(const Value &value);
//! The text forms of a whole vector, flat. There are none unless its type is a common one, and each gives its value
//! back.
std::optional<Vector> ExactTexts(const Vector &values, idx_t count);
Value FromText(const Text &text, const LogicalType &type = LogicalType::VARCHAR);
//! Rewrites the text forms of those intervals that have more hours than DuckDB can read in `hours:minutes:seconds`.
void RespellLongIntervals(Vector &texts, idx_t count);
Argument ToArgument(const string &name, const Value &value);

string TypeName(const LogicalType &type);
LogicalType NamedType(const string &name);
//! As it is stored.
LogicalType TypeOf(const Field &field);
//! As users see it.
LogicalType DeclaredTypeOf(const Field &field);
//! The type that a declared one is stored as, but for the name of a union's tag.
LogicalType StoredType(const LogicalType &declared);
vector<LogicalType> TypesOf(rust::Slice<const Field> fields);
vector<SqlName> NamesOf(rust::Slice<const Field> fields);
Field ToField(const string &name, const LogicalType &type, int64_t id = 0);

//! How a catalog takes lists, structs and maps.
enum class NestedValues { AS_TEXT, NATIVE };

Value ToValue(const Cell &cell);
//! Returns false if the cell would not give the value back exactly.
bool ToCell(const Value &value, NestedValues nested, Cell &cell);
//! Fills a chunk from cells that go column after column.
void FillChunk(DataChunk &chunk, idx_t row_count, rust::Slice<const Cell> cells);
std::shared_ptr<Native> DecodeRows(rust::Slice<const Field> columns, rust::Slice<const Cell> cells);
void FillVector(Vector &vector, rust::Slice<const Cell> cells);
void AppendLeaves(const Field &column, const Vector &rows, idx_t count, rust::Vec<LeafValues> &leaves);

//! Casts as the session would, except that no result depends on its time zone or calendar.
void CastVector(ClientContext &context, Vector &from, Vector &to, idx_t count);
//! From a declared type to its stored one, or back. Throws for a stored value that is none of the declared type.
void Recast(Vector &from, Vector &to, idx_t count);
//! Both vectors must be flat.
void CopyNulls(Vector &from, Vector &to, idx_t count);
//! A leaf below a list or a NULL may hold values that no row has.
void VisitLeaves(const Field &field, Vector &vector, idx_t count,
                 const std::function<void(const Field &, Vector &, idx_t)> &visit);

} // namespace ducklake
