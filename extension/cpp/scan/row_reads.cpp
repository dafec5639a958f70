#include "scan/row_reads.hpp"

#include "scan/part_reader.hpp"

namespace ducklake {

bool ContainsNull(const Engine &engine, rust::Box<PartRead> part, const Field &column) {
	ReadRequest request(engine.Context());
	request.Add(column.id, TypeOf(column));
	bool found = false;
	PartReader(request, std::move(part)).ReadAll([&](DataChunk &rows) {
		found |= HasNull(rows.data[0], rows.size());
		return true;
	});
	return found;
}

void ReadRows(const Engine &engine, rust::Box<PartRead> part, rust::Slice<const Field> columns,
              rust::Slice<const rust::String> expressions, double share, int64_t seed, RowReceiver &receiver) {
	ReadRequest request(engine.Context());
	auto names = NamesOf(columns);
	for (auto &column : columns) {
		request.Add(column.id, TypeOf(column));
	}
	vector<unique_ptr<Expression>> bound;
	vector<LogicalType> types;
	for (auto &sql : expressions) {
		bound.push_back(engine.BindOverColumns(ParseExpression(Std(sql)), names, request.types));
		types.push_back(TypeOf(*bound.back()));
	}
	ExpressionExecutor executor(request.context, bound);
	DataChunk results;
	results.Initialize(request.context, types);
	RandomEngine random(seed & NumericLimits<int64_t>::Maximum());
	PartReader(request, std::move(part)).ReadAll([&](DataChunk &rows) {
		if (share < 1) {
			SelectionVector drawn(rows.size());
			idx_t count = 0;
			for (idx_t row = 0; row < rows.size(); row++) {
				drawn.set_index(count, row);
				count += random.NextRandom32() < share;
			}
			rows.Slice(drawn, count);
		}
		if (rows.size() > 0) {
			results.Reset();
			executor.Execute(rows, results);
			results.Flatten();
			receiver.receive(reinterpret_cast<size_t>(&results));
		}
		return true;
	});
}

} // namespace ducklake
