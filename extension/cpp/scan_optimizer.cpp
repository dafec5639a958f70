// What the optimizer tells a scan and asks of it.
#include "catalog.hpp"
#include "scan.hpp"

namespace ducklake {

static void PushDown(ClientContext &context, LogicalGet &get, FunctionData *bound,
                     vector<unique_ptr<Expression>> &expressions) {
	auto &columns = get.GetColumnIds();
	auto filter = AllOf();
	for (auto &expression : expressions) {
		filter.children.push_back(ToFilter(*expression, [&](const Expression &term) -> optional_idx {
			if (term.GetExpressionClass() != ExpressionClass::BOUND_COLUMN_REF) {
				return {};
			}
			auto &reference = term.Cast<BoundColumnRefExpression>();
			auto binding = BindingOf(reference);
			bool is_ours = !IsCorrelated(reference) && binding.table_index == get.table_index;
			return is_ours && !columns[binding.column_index].IsVirtualColumn()
			           ? columns[binding.column_index].GetPrimaryIndex()
					   : optional_idx();
		}));
	}
	bool feeds_delete = std::count(columns.begin(), columns.end(), ColumnIndex(PART_COLUMN));
	auto &data = bound->Cast<ScanData>();
	for (auto &expression : expressions) {
		data.hides_statistics |= TestsDistinctness(*expression);
		ExpressionIterator::VisitExpression<BoundConstantExpression>(
		    *expression, [&](const BoundConstantExpression &constant) {
			    auto &value = ValueOf(constant);
			    if (value.type().id() == LogicalTypeId::GEOMETRY && !value.IsNull()) {
				    Geometry::GetExtent(string_t(StringValue::Get(value)),
					                    data.filter_boxes.emplace_back(GeometryExtent::Empty()));
			    }
		    });
	}
	data.Replace(data.Plan().narrowed(Engine(context), filter, feeds_delete));
}

static Value ValueOf(const Bound &bound, const LogicalType &type) {
	if (type.IsFloating()) {
		return Value::DOUBLE(bound.number).DefaultCastAs(type);
	}
	// The low bytes of the little-endian integer are the narrower one.
	hugeint_t number(bound.upper, bound.lower);
	return BorrowedVector(type, &number, 1).GetValue(0);
}

static BaseStatistics StatisticsOf(const Engine &engine, const Scan &scan, const Field &field, const LogicalType &type,
                                   bool at_any_cost, bool &is_exact) {
	auto statistics = BaseStatistics::CreateUnknown(type);
	is_exact = false;
	if (!field.children.empty()) {
		auto &parent = type.id() == LogicalTypeId::MAP ? ListStats::GetChildStats(statistics) : statistics;
		for (idx_t i = 0; i < field.children.size(); i++) {
			auto &child = type.id() == LogicalTypeId::LIST ? ListStats::GetChildStats(parent)
			                                               : StructStats::GetChildStats(parent, i);
			bool ignored;
			child.Copy(StatisticsOf(engine, scan, field.children[i], child.GetType(), at_any_cost, ignored));
		}
		return statistics;
	}
	auto range = scan.range(engine, field.id, at_any_cost);
	if (range.has_bounds && statistics.GetStatsType() == StatisticsType::NUMERIC_STATS) {
		NumericStats::SetMin(statistics, ValueOf(range.min, type));
		NumericStats::SetMax(statistics, ValueOf(range.max, type));
		is_exact = range.is_exact;
	} else if (range.has_bounds && statistics.GetStatsType() == StatisticsType::STRING_STATS) {
		auto text = [](const Bound &bound) {
			return string_t(const_char_ptr_cast(bound.bytes.data()), NumericCast<uint32_t>(bound.bytes.size()));
		};
		SetStringBounds(statistics, text(range.min), text(range.max));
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
	if (IsVirtualColumn(column) || bound->Cast<ScanData>().hides_statistics) {
		return nullptr;
	}
	auto &data = bound->Cast<ScanData>();
	bool is_exact;
	auto &field = data.FieldAt(column);
	auto statistics = StatisticsOf(Engine(context), data.Plan(), field, TypeOf(field), false, is_exact);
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
		auto statistics = StatisticsOf(engine, data.Plan(), field, TypeOf(field), true, is_exact[column]);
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
	auto count = data.Plan().count(Engine(context));
	if (count < 0) {
		return {};
	}
	PartitionStatistics whole;
	whole.count = NumericCast<idx_t>(count);
	whole.count_type = CountType::COUNT_EXACT;
	whole.partition_row_group = make_shared_ptr<WholeScan>(context, data);
	return {whole};
}

//! DuckDB copies and compares plans by serializing them, within one transaction.
static void Serialize(Serializer &serializer, const optional_ptr<FunctionData> bound, const BoundTableFunction &) {
	auto &data = bound->Cast<ScanData>();
	auto signature = Std(data.Plan().signature());
	serializer.WriteProperty(100, "lake", data.lake);
	serializer.WriteProperty(101, "signature", signature);
	if (auto scans = data.serialized.lock()) {
		(*scans)[signature] = data.Copy();
	}
}

static unique_ptr<FunctionData> Deserialize(Deserializer &deserializer, BoundTableFunction &) {
	auto &context = deserializer.Get<ClientContext &>();
	auto &scans = *LakeTransaction::Get(context, deserializer.ReadProperty<string>(100, "lake")).serialized_scans;
	auto found = scans.find(deserializer.ReadProperty<string>(101, "signature"));
	if (found == scans.end()) {
		throw NotImplementedException("The plan of a DuckLake scan cannot leave its transaction");
	}
	return found->second->Copy();
}

void AddOptimizerCallbacks(TableFunction &function) {
	function.projection_pushdown = function.filter_pushdown = function.filter_prune = true;
	function.pushdown_complex_filter = PushDown;
	function.pushdown_expression = [](ClientContext &, const LogicalGet &, Expression &) {
		return true;
	};
	function.statistics = Statistics;
	function.get_partition_stats = Partitions;
	function.cardinality = [](ClientContext &context, const FunctionData *bound) {
		return make_uniq<NodeStatistics>(bound->Cast<ScanData>().Plan().estimated_rows(Engine(context)));
	};
	function.serialize = Serialize;
	function.deserialize = Deserialize;
	function.get_row_id_columns = [](ClientContext &, optional_ptr<FunctionData>) {
		return vector<column_t> {PART_COLUMN, POSITION_COLUMN};
	};
}

} // namespace ducklake
