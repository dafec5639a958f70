// Completes and checks the logical plan of a statement that changes rows.
#include "write/modify.hpp"

namespace ducklake {

static optional_ptr<LogicalGet> FindGet(LogicalOperator &op, TableIndex table_index) {
	if (op.type == LogicalOperatorType::LOGICAL_GET && op.Cast<LogicalGet>().table_index == table_index) {
		return &op.Cast<LogicalGet>();
	}
	for (auto &child : op.children) {
		if (auto found = FindGet(*child, table_index)) {
			return found;
		}
	}
	return nullptr;
}

//! Appends the table's columns to expressions that end in its row ids.
static void AppendTableColumns(LogicalOperator &op, TableCatalogEntry &table, Expressions &expressions, idx_t row_ids) {
	if (!IsLake(table.catalog) || expressions.size() != row_ids + ROW_ID_COLUMNS) {
		return;
	}
	auto &get = *FindGet(op, BindingOf(expressions.back()->Cast<BoundColumnRefExpression>()).table_index);
	auto &scanned = get.GetColumnIds();
	for (auto &column : table.GetColumns().Physical()) {
		auto place = NumericCast<idx_t>(std::find(scanned.begin(), scanned.end(), ColumnIndex(column.Logical().index)) -
		                                scanned.begin());
		if (place == scanned.size()) {
			get.AddColumnId(column.Logical().index);
		}
		expressions.push_back(
		    make_uniq<BoundColumnRefExpression>(column.Type(), ColumnBinding(get.table_index, ProjectionIndex(place))));
	}
}

//! DuckDB 2 lets RETURNING name them, but does not say which it means.
static void RefuseVirtualColumns(const LogicalOperator &returning, const LogicalDelete &deletion) {
	for (auto &expression : returning.expressions) {
		ExpressionIterator::VisitExpression<BoundColumnRefExpression>(
		    *expression, [&](const BoundColumnRefExpression &column) {
			    if (BindingOf(column).table_index == deletion.table_index &&
				    BindingOf(column).column_index >= deletion.table.GetColumns().PhysicalColumnCount()) {
				    Refuse(Unsupported::ReturnedVirtualColumn);
			    }
		    });
	}
}

void AddReturnedColumns(LogicalOperator &op) {
	if (op.type == LogicalOperatorType::LOGICAL_DELETE && op.Cast<LogicalDelete>().return_chunk) {
		AppendTableColumns(op, op.Cast<LogicalDelete>().table, op.expressions, 0);
	} else if (op.type == LogicalOperatorType::LOGICAL_MERGE_INTO && op.Cast<LogicalMergeInto>().return_chunk) {
		auto &merge = op.Cast<LogicalMergeInto>();
		AppendTableColumns(op, merge.table, op.children[0]->expressions, merge.row_id_start);
	}
	for (auto &child : op.children) {
		if (child->type == LogicalOperatorType::LOGICAL_DELETE && IsLake(child->Cast<LogicalDelete>().table.catalog)) {
			RefuseVirtualColumns(op, child->Cast<LogicalDelete>());
		}
		AddReturnedColumns(*child);
	}
}

optional_ptr<TableCatalogEntry> TargetOf(LogicalOperator &op) {
	switch (op.type) {
	case LogicalOperatorType::LOGICAL_INSERT:
		return op.Cast<LogicalInsert>().table;
	case LogicalOperatorType::LOGICAL_UPDATE:
		return op.Cast<LogicalUpdate>().table;
	case LogicalOperatorType::LOGICAL_DELETE:
		return op.Cast<LogicalDelete>().table;
	case LogicalOperatorType::LOGICAL_MERGE_INTO:
		return op.Cast<LogicalMergeInto>().table;
	default:
		return nullptr;
	}
}

void CountWriters(LogicalOperator &plan) {
	map<LakeTransaction *, int64_t> writers;
	map<TableCatalogEntry *, bool> only_inserts;
	std::function<void(LogicalOperator &)> visit = [&](LogicalOperator &op) {
		if (auto table = TargetOf(op); table && IsLake(table->catalog)) {
			auto &transaction = table->Cast<LakeTable>().transaction;
			transaction.unfinished_writers = ++writers[&transaction];
			bool inserts = op.type == LogicalOperatorType::LOGICAL_INSERT;
			auto [earlier, is_first] = only_inserts.emplace(table.get(), inserts);
			if (!is_first && !(earlier->second && inserts)) {
				Refuse(Unsupported::OverlappingChanges);
			}
		}
		for (auto &child : op.children) {
			visit(*child);
		}
	};
	visit(plan);
}

} // namespace ducklake
