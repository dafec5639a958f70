// The form in which a file holds its values, chosen so that DuckDB's Parquet code gives each of them back.
#pragma once

#include "variant_shape.hpp"

namespace ducklake {

//! What matters to the form of a file about one row group, and what the Parquet writer cannot tell.
struct Survey {
	Survey(const WriteSpec &spec, const ColumnDataCollection &rows);

	struct Column {
		bool needs_text = false;
		VariantShape variants;
	};

	idx_t row_count;
	vector<Column> columns;
	set<int64_t> with_nan;
	//! A dictionary has one entry for equal values, such as both zeros. The writer must give up before it has this
	//! many.
	idx_t harmful_dictionary_size = NumericLimits<idx_t>::Maximum();
};

class FileForm {
public:
	//! `outgrown` is the form that has just refused these rows, if any. Throws if no form keeps them.
	FileForm(const WriteSpec &spec, const Survey &first, optional_ptr<const FileForm> outgrown);

	//! Whether the file can take these rows too. If not, it must take no others. Not for two threads at once.
	bool Admit(const Survey &survey);
	vector<LogicalType> Types() const;
	//! For the Parquet writer, beyond those of the lake.
	child_list_t<Value> Options() const;
	unique_ptr<ColumnDataCollection> AsStored(ClientContext &context, unique_ptr<ColumnDataCollection> rows) const;

private:
	struct VariantForm {
		enum { WRITERS_CHOICE, SHREDDED, JSON } kind = WRITERS_CHOICE;
		LogicalType shredding;
		SmallDecimals small_decimals = SmallDecimals::AS_GIVEN;
	};

	struct Column {
		//! Its values that Parquet would not keep exactly are stored as text.
		bool as_text = false;
		VariantForm variants;
		//! Of all rows so far.
		VariantShape shape;
	};

	static std::optional<VariantForm> FormFor(const Field &field, const VariantShape &shape);
	static bool Admit(Column &column, const Survey::Column &survey);

	const WriteSpec &spec;
	vector<Column> columns;
	std::optional<idx_t> dictionary_limit;
};

//! Whether a DuckDB catalog gives these values back, and a flush can then store them.
bool CanInlineNatively(const Field &field, Vector &values, idx_t count);

} // namespace ducklake
