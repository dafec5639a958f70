// Tests rows against the conditions of a search.
#include "scan/search.hpp"

#include "scan/part_reader.hpp"
#include "statement/pass_through.hpp"

namespace ducklake {

static constexpr idx_t MOST_RECENT_KEYS = 16 * STANDARD_VECTOR_SIZE;

//! A join takes two keys for equal only if DuckDB gives them one hash.
static vector<int64_t> HashesOf(DataChunk &keys) {
	auto hashes = NewVector(LogicalType::HASH, keys.size());
	VectorOperations::Hash(keys.data[0], hashes, keys.size());
	for (idx_t column = 1; column < keys.ColumnCount(); column++) {
		VectorOperations::CombineHash(hashes, keys.data[column], keys.size());
	}
	auto values = FlatSlice<hash_t>(hashes, keys.size());
	return vector<int64_t>(values.begin(), values.end());
}

static void InChunks(const vector<int64_t> &hashes, const std::function<void(DataChunk &)> &consume) {
	for (idx_t first = 0; first < hashes.size(); first += STANDARD_VECTOR_SIZE) {
		auto count = MinValue<idx_t>(STANDARD_VECTOR_SIZE, hashes.size() - first);
		DataChunk chunk;
		chunk.data.push_back(BorrowedVector(LogicalType::BIGINT, &hashes[first], count));
		SetRowCount(chunk, count);
		consume(chunk);
	}
}

void KeySet::Add(DataChunk &keys) {
	auto hashes = HashesOf(keys);
	lock_guard<mutex> guard(lock);
	recent.insert(recent.end(), hashes.begin(), hashes.end());
	if (recent.size() < MOST_RECENT_KEYS) {
		return;
	}
	if (!earlier) {
		earlier = make_uniq<ColumnDataCollection>(buffers, vector<LogicalType> {LogicalType::BIGINT});
	}
	InChunks(recent, [&](DataChunk &chunk) { earlier->Append(chunk); });
	recent.clear();
}

void KeySet::ReadAll(const std::function<void(DataChunk &)> &consume) const {
	lock_guard<mutex> guard(lock);
	InChunks(recent, consume);
	if (earlier) {
		for (auto &chunk : earlier->Chunks()) {
			consume(chunk);
		}
	}
}

static void Send(DataChunk &chunk, RowReceiver &receiver) {
	chunk.Flatten();
	receiver.receive(reinterpret_cast<size_t>(&chunk));
}

void FindCandidates(const Engine &engine, rust::Box<PartRead> part, rust::Slice<const Field> columns,
                    const std::shared_ptr<SearchConditions> &given, RowReceiver &receiver) {
	static const SearchConditions NONE;
	auto &conditions = given ? *given : NONE;
	ReadRequest request(engine.Context());
	for (idx_t column = 0; column < conditions.types.size(); column++) {
		request.Add(conditions.column_ids[column], conditions.types[column]);
	}
	for (auto &column : columns) {
		request.Add(column.id, TypeOf(column));
	}
	ExpressionExecutor key_maker(request.context, conditions.keys);
	PartReader(request, std::move(part)).ReadAll([&](DataChunk &all) {
		DataChunk rows;
		rows.InitializeEmpty(all.GetTypes());
		rows.Reference(all);
		for (auto &test : conditions.tests) {
			SelectionVector passed(rows.size());
			auto count = ExpressionExecutor(request.context, *test).SelectExpression(rows, passed);
			if (count == 0) {
				return true;
			}
			rows.Slice(passed, count);
		}
		DataChunk found;
		for (auto column = conditions.types.size(); column < rows.ColumnCount(); column++) {
			found.data.push_back(NewVector(LogicalType::BIGINT, rows.size()));
			found.data.back().Reference(rows.data[column]);
		}
		vector<int64_t> hashes;
		if (!conditions.keys.empty()) {
			DataChunk keys;
			keys.Initialize(request.context, TypesOf(conditions.keys));
			key_maker.Execute(rows, keys);
			hashes = HashesOf(keys);
			found.data.push_back(BorrowedVector(LogicalType::BIGINT, hashes.data(), hashes.size()));
		}
		SetRowCount(found, rows.size());
		Send(found, receiver);
		return true;
	});
}

void ReadKeys(const SearchConditions &conditions, RowReceiver &receiver) {
	if (conditions.joined_keys) {
		conditions.joined_keys->ReadAll([&](DataChunk &hashes) { Send(hashes, receiver); });
	}
}

} // namespace ducklake
