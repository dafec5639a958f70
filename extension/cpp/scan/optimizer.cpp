// What the optimizer does to a scan: it pushes filters into it, and copies it.
#include "catalog/transaction.hpp"
#include "scan/filters.hpp"
#include "scan/scan.hpp"

namespace ducklake {

static void PushDown(ClientContext &context, LogicalGet &get, FunctionData *bound,
                     vector<unique_ptr<Expression>> &expressions) {
	auto &columns = get.GetColumnIds();
	auto filter = AllOf();
	for (auto &expression : expressions) {
		filter.operands.push_back(ToFilter(*expression, [&](const Expression &term) -> optional_idx {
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
		if (QueryProfiler::Get(context).IsEnabled()) {
			data.file_filters.insert(expression->ToString());
		}
		// DuckDB checks IS DISTINCT FROM against statistics as it does <>, and so loses the NULLs.
		data.hides_statistics |= TestsDistinctness(*expression);
		ExpressionIterator::VisitExpression<BoundConstantExpression>(
		    *expression, [&](const BoundConstantExpression &constant) {
			    auto &value = ValueOf(constant);
			    if (value.type().id() == LogicalTypeId::GEOMETRY && !value.IsNull()) {
				    Geometry::GetExtent(string_t(StringValue::Get(value)),
					                    data.filter_boxes.emplace_back(GeometryExtent::Empty()));
			    }
		    });
		HideZonedCast(expression);
	}
	data.Replace(
	    data.Plan().narrowed(Engine(context), filter, feeds_delete ? ScanPurpose::Delete : ScanPurpose::Query));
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
	function.serialize = Serialize;
	function.deserialize = Deserialize;
	function.get_row_id_columns = [](ClientContext &, optional_ptr<FunctionData>) {
		return vector<column_t> {PART_COLUMN, POSITION_COLUMN};
	};
}

} // namespace ducklake
