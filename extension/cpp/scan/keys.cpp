#include "scan/keys.hpp"

#include "scan/part_reader.hpp"
#include "statement/pass_through.hpp"

namespace ducklake {

namespace {

//! Reads the columns of some terms, and evaluates those.
struct TermReader {
	TermReader(const Engine &engine, const Terms &terms) : request(engine.Context()), executor(request.context) {
		for (auto &column : terms.columns) {
			request.Add(column.id, DeclaredTypeOf(column));
		}
		for (auto &sql : terms.expressions) {
			expressions.push_back(engine.BindOverTerms(sql, terms));
		}
		for (idx_t column = 0; terms.expressions.empty() && column < request.types.size(); column++) {
			expressions.push_back(make_uniq<BoundReferenceExpression>(request.types[column], column));
		}
		for (auto &expression : expressions) {
			executor.AddExpression(*expression);
		}
	}

	void Evaluate(DataChunk &rows, DataChunk &values) {
		if (!expressions.empty()) {
			values.Initialize(request.context, TypesOf(expressions));
			executor.Execute(rows, values);
		}
	}

	ReadRequest request;
	Expressions expressions;
	ExpressionExecutor executor;
};

//! Returns how many rows have a value in every column.
idx_t SelectComplete(DataChunk &values, SelectionVector &complete) {
	values.Flatten();
	idx_t count = 0;
	for (idx_t row = 0; row < values.size(); row++) {
		auto is_null = [&](const Vector &column) {
			return FlatVector::IsNull(column, row);
		};
		complete.set_index(count, row);
		count += std::none_of(values.data.begin(), values.data.end(), is_null);
	}
	return count;
}

//! A sort key is equal for 0.0 and -0.0, and for any two NaN, as the key of DuckDB's own index is.
Vector BytesOf(DataChunk &values) {
	vector<OrderModifiers> order(values.ColumnCount(), {OrderType::ASCENDING, OrderByNullType::NULLS_LAST});
	auto bytes = NewVector(LogicalType::BLOB, values.size());
	CreateSortKeyHelpers::CreateSortKey(values, order, bytes);
	return bytes;
}

} // namespace

void ReadRowKeys(const Engine &engine, rust::Box<PartRead> part, const Terms &terms, rust::Slice<const Field> numbers,
                 KeyReceiver &receiver) {
	TermReader reader(engine, terms);
	for (auto &number : numbers) {
		reader.request.Add(number.id, LogicalType::BIGINT);
	}
	vector<int64_t> numbered[3];
	string bytes;
	vector<size_t> ends;
	PartReader(reader.request, std::move(part)).ReadAll([&](DataChunk &rows) {
		DataChunk values;
		reader.Evaluate(rows, values);
		SelectionVector complete(rows.size());
		auto count = SelectComplete(values, complete);
		for (idx_t i = 0; i < numbers.size(); i++) {
			auto &column = rows.data[terms.columns.size() + i];
			auto all = FlatSlice<int64_t>(column, rows.size()).data();
			numbered[i].resize(count);
			for (idx_t kept = 0; kept < count; kept++) {
				auto row = complete.get_index(kept);
				numbered[i][kept] = FlatVector::IsNull(column, row) ? -1 : all[row];
			}
		}
		auto keys = BytesOf(values);
		auto all = FlatSlice<string_t>(keys, rows.size()).data();
		bytes.clear();
		ends.clear();
		for (idx_t kept = 0; kept < count; kept++) {
			auto &key = all[complete.get_index(kept)];
			ends.push_back(bytes.append(key.GetData(), key.GetSize()).size());
		}
		receiver.receive(Slice(numbered[0]), Slice(numbered[1]), Slice(numbered[2]),
		                 {const_data_ptr_cast(bytes.data()), bytes.size()}, Slice(ends));
		return true;
	});
}

rust::Vec<uint8_t> KeyOf(rust::Slice<const Field> columns, rust::Slice<const rust::String> texts) {
	DataChunk values;
	for (idx_t i = 0; i < columns.size(); i++) {
		values.data.push_back(ConstantOf(Value(Std(texts[i])).DefaultCastAs(TypeOf(columns[i])), 1));
	}
	SetRowCount(values, 1);
	auto keys = BytesOf(values);
	auto &key = FlatSlice<string_t>(keys, 1)[0];
	rust::Vec<uint8_t> bytes;
	extend_bytes(bytes, {const_data_ptr_cast(key.GetData()), key.GetSize()});
	return bytes;
}

bool FindRow(const Engine &engine, rust::Box<PartRead> part, const Terms &terms, rust::Str condition,
             rust::Vec<Text> &texts) {
	TermReader reader(engine, terms);
	auto &context = reader.request.context;
	auto test =
	    BoundCastExpression::AddCastToType(context, engine.BindOverTerms(condition, terms), LogicalType::BOOLEAN);
	ExpressionExecutor tester(context, *test);
	// A condition need not mention a column, and a read must have one.
	reader.request.Add(virtual_columns()[0].id, TypeOf(virtual_columns()[0]));
	bool is_found = false;
	PartReader(reader.request, std::move(part)).ReadAll([&](DataChunk &rows) {
		SelectionVector passed(rows.size());
		is_found = tester.SelectExpression(rows, passed) > 0;
		if (is_found) {
			rows.Slice(passed, 1);
			DataChunk values;
			reader.Evaluate(rows, values);
			for (idx_t term = 0; term < values.ColumnCount(); term++) {
				texts.push_back(ToText(values.GetValue(term, 0)));
			}
		}
		return !is_found;
	});
	return is_found;
}

} // namespace ducklake
