#include "write/row_finisher.hpp"

namespace ducklake {

RowFinisher::RowFinisher(const Engine &engine, const Writer &writer, const WriteSpec &spec, const RowRules &rules)
    : engine(engine), writer(writer), spec(spec), rules(rules), stored_types(TypesOf(Slice(spec.columns))) {
	for (auto &computation : rules.computed) {
		computed.push_back(Bind(computation.terms, DeclaredTypeOf(spec.columns[computation.column])));
	}
	for (auto &check : rules.checks) {
		checks.push_back(Bind(check.terms, LogicalType::INTEGER));
	}
}

RowFinisher::Formula RowFinisher::Bind(const Terms &terms, const LogicalType &type) const {
	Formula formula;
	for (auto &input : terms.columns) {
		auto is_input = [&](const Field &column) {
			return column.id == input.id;
		};
		auto found = std::find_if(spec.columns.begin(), spec.columns.end(), is_input);
		formula.places.push_back(NumericCast<idx_t>(found - spec.columns.begin()));
		formula.types.push_back(DeclaredTypeOf(input));
	}
	auto &context = engine.Context();
	formula.expression =
	    BoundCastExpression::AddCastToType(context, engine.BindOverTerms(terms.expressions[0], terms), type);
	formula.executor = make_uniq<ExpressionExecutor>(context, *formula.expression);
	return formula;
}

Vector RowFinisher::Evaluate(Formula &formula, DataChunk &rows) {
	DataChunk inputs;
	for (idx_t i = 0; i < formula.places.size(); i++) {
		inputs.data.push_back(NewVector(formula.types[i], rows.size()));
		Recast(rows.data[formula.places[i]], inputs.data.back(), rows.size());
	}
	SetRowCount(inputs, rows.size());
	auto values = NewVector(TypeOf(*formula.expression), rows.size());
	formula.executor->ExecuteExpression(inputs, values);
	return values;
}

void RowFinisher::Finish(DataChunk &rows) {
	for (idx_t i = 0; i < computed.size(); i++) {
		auto &rule = rules.computed[i];
		try {
			auto values = Evaluate(computed[i], rows);
			auto stored = NewVector(stored_types[rule.column], rows.size());
			Recast(values, stored, rows.size());
			rows.data[rule.column].Reference(stored);
		} catch (std::exception &error) {
			if (rule.failure.empty()) {
				throw;
			}
			throw ConstraintException("%s: %s", Std(rule.failure), ErrorData(error).RawMessage());
		}
	}
	for (auto column : rules.required) {
		if (HasNull(rows.data[column], rows.size())) {
			writer.fail_for_null(column);
		}
	}
	for (idx_t i = 0; i < checks.size(); i++) {
		auto violation = Std(rules.checks[i].violation);
		std::optional<Vector> verdicts;
		try {
			verdicts.emplace(Evaluate(checks[i], rows));
		} catch (std::exception &error) {
			throw ConstraintException("%s (Error: %s)", violation, ErrorData(error).RawMessage());
		}
		auto values = FlatSlice<int32_t>(*verdicts, rows.size());
		for (idx_t row = 0; row < rows.size(); row++) {
			if (!FlatVector::IsNull(*verdicts, row) && values[row] == 0) {
				throw ConstraintException("%s", violation);
			}
		}
	}
}

DataChunk &RowFinisher::FromStatement(DataChunk &given) {
	if (given.GetTypes() == stored_types) {
		Finish(given);
		return given;
	}
	converted.Destroy();
	for (idx_t column = 0, next = 0; column < stored_types.size(); column++) {
		auto is_this = [&](const Computation &rule) {
			return rule.column == column;
		};
		converted.data.push_back(NewVector(stored_types[column], given.size()));
		if (std::none_of(rules.computed.begin(), rules.computed.end(), is_this)) {
			Recast(given.data[next++], converted.data.back(), given.size());
		}
	}
	SetRowCount(converted, given.size());
	Finish(converted);
	return converted;
}

} // namespace ducklake
