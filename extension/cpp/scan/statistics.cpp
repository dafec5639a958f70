// The bounds and row counts of a scan, as DuckDB's statistics.
#include "scan/scan.hpp"

namespace ducklake {

static Value ValueOf(const Bound &bound, const LogicalType &type) {
	if (type.id() == LogicalTypeId::VARCHAR) {
		return Value(string(bound.bytes.begin(), bound.bytes.end()));
	}
	if (type.IsFloating()) {
		return Value::DOUBLE(bound.number).DefaultCastAs(type);
	}
	// The low bytes of the little-endian integer are the narrower one.
	hugeint_t number(bound.upper, bound.lower);
	return BorrowedVector(type, &number, 1).GetValue(0);
}

static BaseStatistics StatisticsOf(const Engine &engine, const Scan &scan, const Field &field, const LogicalType &type,
                                   BoundsEffort effort, bool &is_exact) {
	auto statistics = BaseStatistics::CreateUnknown(type);
	is_exact = false;
	// The bounds are those of the stored values.
	if (!field.declared.empty()) {
		return statistics;
	}
	if (!field.children.empty()) {
		auto &parent = type.id() == LogicalTypeId::MAP ? ListStats::GetChildStats(statistics) : statistics;
		for (idx_t i = 0; i < field.children.size(); i++) {
			auto &child = type.id() == LogicalTypeId::LIST ? ListStats::GetChildStats(parent)
			                                               : StructStats::GetChildStats(parent, i);
			bool ignored;
			child.Copy(StatisticsOf(engine, scan, field.children[i], child.GetType(), effort, ignored));
		}
		return statistics;
	}
	auto range = scan.range(engine, field.id, effort);
	if (range.has_bounds && statistics.GetStatsType() == StatisticsType::NUMERIC_STATS) {
		NumericStats::SetMin(statistics, ValueOf(range.min, type));
		NumericStats::SetMax(statistics, ValueOf(range.max, type));
		is_exact = range.is_exact;
	} else if (range.has_bounds && statistics.GetStatsType() == StatisticsType::STRING_STATS) {
		auto text = [](const Bound &bound) {
			return string_t(const_char_ptr_cast(bound.bytes.data()), NumericCast<uint32_t>(bound.bytes.size()));
		};
		SetStringBounds(statistics, text(range.min), text(range.max), range.is_exact);
		is_exact = range.is_exact;
	}
	if (!range.extent.empty()) {
		auto &extent = range.extent;
		auto &box = GeometryStats::GetExtent(statistics);
		std::tie(box.x_min, box.x_max, box.y_min, box.y_max) = std::tie(extent[0], extent[1], extent[2], extent[3]);
		std::tie(box.z_min, box.z_max, box.m_min, box.m_max) = std::tie(extent[4], extent[5], extent[6], extent[7]);
		GeometryStats::GetTypes(statistics).Clear();
		for (auto kind : range.geometry_types) {
			AddGeometryType(statistics, kind);
		}
	}
	if (!range.shredded_type.empty()) {
		auto shredded = LogicalType::STRUCT(
		    {{"typed_value", NamedType(Std(range.shredded_type))}, {"untyped_value_index", LogicalType::UINTEGER}});
		statistics = VariantStats::CreateShredded(shredded);
		auto parts = BaseStatistics::CreateUnknown(shredded);
		StructStats::GetChildStats(parts, 1).Set(StatsInfo::CANNOT_HAVE_VALID_VALUES);
		VariantStats::SetShreddedStats(statistics, parts);
		statistics.Set(StatsInfo::CAN_HAVE_NULL_AND_VALID_VALUES);
	}
	// A scan without rows passes for one of NULLs, which no comparison can match.
	if (!(range.may_be_null && range.may_have_values) && type.id() != LogicalTypeId::VARIANT) {
		statistics.Set(range.may_have_values ? StatsInfo::CANNOT_HAVE_NULL_VALUES
		                                     : StatsInfo::CANNOT_HAVE_VALID_VALUES);
	}
	return statistics;
}

//! DuckDB takes a box that covers a column's extent to match every row, even those that are NULL or empty.
static bool MisleadsBoxFilter(const ScanData &data, const BaseStatistics &statistics) {
	auto covers = [&](const GeometryExtent &box) {
		return box.ContainsXY(GeometryStats::GetExtent(statistics));
	};
	return statistics.GetStatsType() == StatisticsType::GEOMETRY_STATS &&
	       std::any_of(data.filter_boxes.begin(), data.filter_boxes.end(), covers);
}

static unique_ptr<BaseStatistics> Statistics(ClientContext &context, const FunctionData *bound, column_t column) {
	auto &data = bound->Cast<ScanData>();
	if (IsVirtualColumn(column) || data.hides_statistics || data.is_watched) {
		return nullptr;
	}
	bool is_exact;
	auto &field = data.FieldAt(column);
	auto statistics =
	    StatisticsOf(Engine(context), data.Plan(), field, DeclaredTypeOf(field), BoundsEffort::Cheap, is_exact);
	return MisleadsBoxFilter(data, statistics) ? nullptr : statistics.ToUnique();
}

//! The whole scan as one partition, from which DuckDB answers count(*), MIN and MAX.
struct WholeScan : PartitionBase {
	WholeScan(ClientContext &context, const ScanData &data) : engine(context), data(data) {
	}

	unique_ptr<BaseStatistics> GetColumnStatistics(const StorageIndex &index) override {
		auto column = index.GetPrimaryIndex();
		if (column >= data.fields->size()) {
			return nullptr;
		}
		auto &field = data.FieldAt(column);
		auto statistics =
		    StatisticsOf(engine, data.Plan(), field, DeclaredTypeOf(field), BoundsEffort::Exact, is_exact[column]);
		return MisleadsBoxFilter(data, statistics) ? nullptr : statistics.ToUnique();
	}

	bool HasExactBounds(const StorageIndex &index) override {
		return is_exact[index.GetPrimaryIndex()];
	}

	Engine engine;
	const ScanData &data;
	map<column_t, bool> is_exact;
};

static vector<PartitionStatistics> Partitions(ClientContext &context, GetPartitionStatsInput &input) {
	auto &data = input.bind_data->Cast<ScanData>();
	auto count = data.is_watched ? -1 : data.Plan().count(Engine(context));
	if (count < 0) {
		return {};
	}
	PartitionStatistics whole;
	whole.count = NumericCast<idx_t>(count);
	whole.count_type = CountType::COUNT_EXACT;
	whole.partition_row_group = make_shared_ptr<WholeScan>(context, data);
	return {whole};
}

std::optional<pair<Value, Value>> ExtremesOf(ClientContext &context, const ScanData &data, column_t column) {
	auto &field = data.FieldAt(column);
	if (!field.declared.empty()) {
		return {};
	}
	auto range = data.Plan().range(Engine(context), field.id, BoundsEffort::Exact);
	if (!range.has_bounds || !range.is_exact) {
		return {};
	}
	return make_pair(ValueOf(range.min, TypeOf(field)), ValueOf(range.max, TypeOf(field)));
}

void AddStatisticsCallbacks(TableFunction &function) {
	function.statistics = Statistics;
	function.get_partition_stats = Partitions;
	function.cardinality = [](ClientContext &context, const FunctionData *bound) {
		return make_uniq<NodeStatistics>(bound->Cast<ScanData>().Plan().estimated_rows(Engine(context)));
	};
}

} // namespace ducklake
