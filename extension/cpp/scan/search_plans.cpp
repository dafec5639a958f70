// Reads off a plan which rows each watched scan looks for. A condition that is left out only makes it find more.
#include "scan/scan.hpp"
#include "statement/pass_through.hpp"

namespace ducklake {

namespace {

//! A watched scan, seen through the filters and projections above it.
struct Trace {
	optional_ptr<ScanData> scan;
	//! What each output column is, over the columns of the conditions.
	column_binding_map_t<std::shared_ptr<Expression>> outputs;

	SearchConditions &Conditions() {
		return *scan->conditions;
	}

	//! Null if the expression cannot be evaluated again, on another row and at another time.
	unique_ptr<Expression> OverColumns(const Expression &expression) const {
		auto copy = expression.Copy();
		return expression.IsConsistent() && !expression.HasParameter() && Substitute(copy) ? std::move(copy) : nullptr;
	}

	bool Substitute(unique_ptr<Expression> &expression) const {
		if (expression->GetExpressionClass() == ExpressionClass::BOUND_COLUMN_REF) {
			auto found = outputs.find(BindingOf(expression->Cast<BoundColumnRefExpression>()));
			if (found != outputs.end()) {
				expression = found->second->Copy();
			}
			return found != outputs.end();
		}
		bool is_complete = true;
		ExpressionIterator::EnumerateChildren(*expression,
		                                      [&](unique_ptr<Expression> &child) { is_complete &= Substitute(child); });
		return is_complete;
	}
};

//! For now the expressions refer to each column by its index in the table.
Trace TraceOf(LogicalGet &get, ScanData &scan) {
	Trace trace {&scan, {}};
	scan.conditions = std::make_shared<SearchConditions>();
	auto &columns = get.GetColumnIds();
	for (idx_t place = 0; place < columns.size(); place++) {
		if (!columns[place].IsVirtualColumn()) {
			auto column = columns[place].GetPrimaryIndex();
			trace.outputs[ColumnBinding(get.table_index, ProjectionIndex(place))] =
			    std::make_shared<BoundReferenceExpression>(DeclaredTypeOf(scan.FieldAt(column)), column);
		}
	}
	for (auto &[column, filter] : FiltersOf(get)) {
		if (!IsVirtualColumn(column)) {
			auto test = ToTest(*filter, BoundReferenceExpression(DeclaredTypeOf(scan.FieldAt(column)), column));
			if (test->IsConsistent()) {
				scan.conditions->tests.push_back(std::move(test));
			}
		}
	}
	return trace;
}

//! Whether the join's result depends on a row of one side only if the row has a partner.
bool IgnoresRowsWithoutPartner(JoinType type, idx_t side) {
	switch (type) {
	case JoinType::INNER:
	case JoinType::SEMI:
	case JoinType::RIGHT_SEMI:
		return true;
	case JoinType::RIGHT:
	case JoinType::RIGHT_ANTI:
		return side == 0;
	case JoinType::LEFT:
	case JoinType::ANTI:
	case JoinType::SINGLE:
		return side == 1;
	default:
		return false;
	}
}

//! Adds the keys of the rows that pass by to a set.
class KeyTap : public PhysicalOperator {
public:
	KeyTap(PhysicalPlan &plan, LogicalOperator &logical, std::shared_ptr<KeySet> set)
	    : PhysicalOperator(plan, PhysicalOperatorType::EXTENSION, logical.types, logical.estimated_cardinality),
	      keys(std::move(logical.expressions)), set(std::move(set)) {
	}

	string GetName() const override {
		return "DUCKLAKE_NOTE_KEYS";
	}
	bool ParallelOperator() const override {
		return true;
	}
	unique_ptr<OperatorState> GetOperatorState(ExecutionContext &context) const override {
		return make_uniq<Thread>(context.client, keys);
	}
	OperatorResultType Execute(ExecutionContext &, DataChunk &input, DataChunk &output, GlobalOperatorState &,
	                           OperatorState &state) const override {
		auto &thread = state.Cast<Thread>();
		thread.keys.Reset();
		thread.executor.Execute(input, thread.keys);
		set->Add(thread.keys);
		output.Reference(input);
		return OperatorResultType::NEED_MORE_INPUT;
	}

private:
	struct Thread : OperatorState {
		Thread(ClientContext &context, const Expressions &expressions) : executor(context, expressions) {
			keys.Initialize(context, TypesOf(expressions));
		}

		ExpressionExecutor executor;
		DataChunk keys;
	};

	Expressions keys;
	std::shared_ptr<KeySet> set;
};

class Tracer {
public:
	explicit Tracer(ClientContext &context) : context(context) {
	}

	Trace Visit(LogicalOperator &op) {
		if (auto scan = ScanOf(op); scan && scan->is_watched) {
			scans.push_back(*scan);
			return TraceOf(op.Cast<LogicalGet>(), *scan);
		}
		vector<Trace> inputs;
		for (auto &child : op.children) {
			inputs.push_back(Visit(*child));
		}
		if (op.type == LogicalOperatorType::LOGICAL_COMPARISON_JOIN) {
			// Each side's keys can be relied on only if all of its rows count, so just one side gets keys.
			KeyBy(op.Cast<LogicalComparisonJoin>(), 0, inputs[0]) ||
			    KeyBy(op.Cast<LogicalComparisonJoin>(), 1, inputs[1]);
		} else if (op.type == LogicalOperatorType::LOGICAL_FILTER && inputs[0].scan) {
			return Filtered(op, std::move(inputs[0]));
		} else if (op.type == LogicalOperatorType::LOGICAL_PROJECTION && inputs[0].scan) {
			return Projected(op, inputs[0]);
		}
		return {};
	}

	vector<reference<ScanData>> scans;

private:
	static Trace Filtered(LogicalOperator &filter, Trace trace) {
		for (auto &expression : filter.expressions) {
			if (auto test = trace.OverColumns(*expression)) {
				trace.Conditions().tests.push_back(std::move(test));
			}
		}
		return trace;
	}

	static Trace Projected(LogicalOperator &projection, const Trace &input) {
		Trace trace {input.scan, {}};
		auto bindings = projection.GetColumnBindings();
		for (idx_t place = 0; place < bindings.size(); place++) {
			if (auto value = input.OverColumns(*projection.expressions[place])) {
				trace.outputs[bindings[place]] = std::shared_ptr<Expression>(value.release());
			}
		}
		return trace;
	}

	//! Gives the scan on one side of a join the keys of the other side.
	bool KeyBy(LogicalComparisonJoin &join, idx_t side, Trace &trace) {
		if (!trace.scan || !IgnoresRowsWithoutPartner(join.join_type, side)) {
			return false;
		}
		auto &conditions = trace.Conditions();
		Expressions other_keys;
		for (auto &condition : join.conditions) {
			auto [comparison, sides] = PartsOf(condition);
			bool matches_null = comparison == ExpressionType::COMPARE_NOT_DISTINCT_FROM;
			if (comparison != ExpressionType::COMPARE_EQUAL && !matches_null) {
				continue;
			}
			auto key = trace.OverColumns(*sides[side]);
			auto &other = *sides[1 - side];
			if (!key || other.IsVolatile() || TypeOf(*key) != TypeOf(other)) {
				continue;
			}
			if (!matches_null) {
				conditions.tests.push_back(IsNotNull(key->Copy()));
			}
			conditions.keys.push_back(std::move(key));
			other_keys.push_back(other.Copy());
		}
		if (other_keys.empty()) {
			return false;
		}
		auto set = conditions.joined_keys = std::make_shared<KeySet>(context);
		auto &other = join.children[1 - side];
		other = PassThrough(std::move(other), std::move(other_keys), [set](auto &planner, auto &logical) -> auto & {
			return planner.template Make<KeyTap>(logical, set);
		});
		// A join may skip rows of its left side, or all of them, for what it has found on its right.
		if (side == 1 && IgnoresRowsWithoutPartner(join.join_type, 0)) {
			join.filter_pushdown = nullptr;
			other = Collected(std::move(other), {}, std::make_shared<CollectedRows>());
		}
		return true;
	}

	ClientContext &context;
};

//! Makes the expressions refer to the columns that they need, and to no others.
void ChooseColumns(ScanData &scan) {
	auto &conditions = *scan.conditions;
	vector<size_t> chosen;
	std::function<void(unique_ptr<Expression> &)> renumber = [&](unique_ptr<Expression> &expression) {
		if (expression->GetExpressionClass() != ExpressionClass::BOUND_REF) {
			return ExpressionIterator::EnumerateChildren(*expression, renumber);
		}
		auto column = IndexOf(expression->Cast<BoundReferenceExpression>());
		auto place = NumericCast<idx_t>(std::find(chosen.begin(), chosen.end(), column) - chosen.begin());
		if (place == chosen.size()) {
			chosen.push_back(column);
			conditions.column_ids.push_back(scan.FieldAt(column).id);
			conditions.types.push_back(TypeOf(*expression));
		}
		expression = make_uniq<BoundReferenceExpression>(conditions.types[place], place);
	};
	std::for_each(conditions.keys.begin(), conditions.keys.end(), renumber);
	conditions.key_columns = chosen;
	std::for_each(conditions.tests.begin(), conditions.tests.end(), renumber);
}

void Watch(const Engine &engine, LogicalOperator &op, ScanRole role_of_target) {
	if (op.type == LogicalOperatorType::LOGICAL_MERGE_INTO) {
		role_of_target = ScanRole::MergeTarget;
	}
	if (auto scan = ScanOf(op)) {
		auto &get = op.Cast<LogicalGet>();
		auto &columns = get.GetColumnIds();
		bool is_target = std::count(columns.begin(), columns.end(), ColumnIndex(PART_COLUMN));
		scan->role = is_target ? role_of_target : ScanRole::Source;
		scan->is_watched = scan->Plan().is_watched(engine, *scan->role);
		// A second scan for the other columns would seem to look for all rows.
		get.function.late_materialization &= !scan->is_watched;
	}
	for (auto &child : op.children) {
		Watch(engine, *child, role_of_target);
	}
}

} // namespace

void WatchScans(ClientContext &context, LogicalOperator &plan) {
	Watch(Engine(context), plan, ScanRole::Target);
}

void AttachConditions(ClientContext &context, LogicalOperator &plan) {
	Tracer tracer(context);
	tracer.Visit(plan);
	for (auto &scan : tracer.scans) {
		ChooseColumns(scan);
	}
}

} // namespace ducklake
