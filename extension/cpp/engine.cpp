// Settings, secrets, casts and expressions.
#include "values.hpp"

namespace ducklake {

bool InterruptFlag::IsSet() const {
	auto alive = context.lock();
	return alive && IsInterrupted(*alive);
}

Engine::Engine(ClientContext &context, string lake_name) : Engine(context.shared_from_this(), std::move(lake_name)) {
}

Engine::Engine(const shared_ptr<ClientContext> &context, string lake_name)
    : db(*context->db), user(context), lake_name(std::move(lake_name)),
      interrupt(new_interrupt_poll(std::make_unique<InterruptFlag>(InterruptFlag {user}))) {
}

Engine::~Engine() = default;

ClientContext &Engine::Context() const {
	auto context = user.lock();
	if (context && context->transaction.HasActiveTransaction()) {
		return *context;
	}
	// Secrets, and so object stores, can be reached only within a transaction.
	std::call_once(own_opened, [&] {
		own = make_uniq<Connection>(db);
		if (context) {
			own->context->config.user_settings = context->config.user_settings;
		}
		own->context->transaction.BeginTransaction();
	});
	return *own->context;
}

const InterruptPoll &Engine::Interrupt() const {
	return *interrupt;
}

bool Engine::IsAutoCommit() const {
	auto context = user.lock();
	return context && context->transaction.IsAutoCommit();
}

bool Engine::IsReadOnly() const {
	auto context = user.lock();
	return context && context->transaction.HasActiveTransaction() && MetaTransaction::Get(*context).IsReadOnly();
}

void Engine::Warn(rust::Str message) const {
	DUCKDB_LOG_WARNING(db, Std(message));
}

void Engine::ReportProgress(double done) const {
	progress = done;
}

Text Engine::Setting(rust::Str name) const {
	Value value;
	auto context = user.lock();
	return context && context->TryGetCurrentSetting(ToName(name), value) ? ToText(value) : NoText();
}

rust::Vec<Argument> Engine::Secret(rust::Str kind, rust::Str name) const {
	rust::Vec<Argument> options;
	auto transaction = CatalogTransaction::GetSystemCatalogTransaction(Context());
	auto entry =
	    SecretManager::Get(db).GetSecretByName(transaction, name.empty() ? "__default_" + Std(kind) : Std(name));
	if (entry && StringUtil::CIEquals(Std(entry->secret->GetType()), Std(kind))) {
		for (auto &option : static_cast<const KeyValueSecret &>(*entry->secret).secret_map) {
			options.push_back(ToArgument(Std(option.first), option.second));
		}
	}
	return options;
}

rust::String Engine::Convert(rust::Str text, const Field &from, const Field &to) const {
	// The user's own text means what it would in a query, in the session's time zone.
	auto source = ConstantOf(Value(Std(text)).CastAs(Context(), TypeOf(from)), 1);
	auto target = NewVector(TypeOf(to), 1);
	CastVector(Context(), source, target, 1);
	return ToText(target.GetValue(0)).value;
}

int64_t Engine::TimeBeforeNow(rust::Str interval) const {
	auto age = Value(Std(interval)).DefaultCastAs(LogicalType::INTERVAL).GetValue<interval_t>();
	return Interval::Add(Timestamp::GetCurrentTimestamp(), Interval::Invert(age)).value;
}

//! Visits the names that mean a column, which leaves out struct fields and the parameters of lambdas.
static void VisitColumnNames(ParsedExpression &expression, case_insensitive_set_t hidden,
                             const std::function<void(SqlName &)> &visit) {
	if (expression.GetExpressionClass() == ExpressionClass::COLUMN_REF) {
		auto &name = FirstName(expression.Cast<ColumnRefExpression>());
		return hidden.count(Std(name)) ? void() : visit(name);
	}
	if (expression.GetExpressionClass() == ExpressionClass::LAMBDA) {
		if (auto parameters = ParametersOf(expression.Cast<LambdaExpression>())) {
			VisitColumnNames(*parameters, {}, [&](SqlName &name) { hidden.insert(Std(name)); });
		}
	}
	ParsedExpressionIterator::EnumerateChildren(
	    expression, [&](ParsedExpression &child) { VisitColumnNames(child, hidden, visit); });
}

rust::Vec<rust::String> Engine::ColumnsIn(rust::Str expression) const {
	rust::Vec<rust::String> names;
	VisitColumnNames(*ParseExpression(Std(expression)), {}, [&](SqlName &name) { names.push_back(Std(name)); });
	return names;
}

rust::String Engine::RenameColumnIn(rust::Str expression, rust::Str from, rust::Str to) const {
	auto parsed = ParseExpression(Std(expression));
	VisitColumnNames(*parsed, {},
	                 [&](SqlName &name) { name = StringUtil::CIEquals(Std(name), Std(from)) ? ToName(to) : name; });
	return parsed->ToString();
}

unique_ptr<ParsedExpression> Engine::ParseSortKey(rust::Str expression) const {
	return ParseExpression(Std(load_sort_key(expression, lake_name)));
}

unique_ptr<Expression> Engine::BindOverColumns(unique_ptr<ParsedExpression> expression, const vector<SqlName> &names,
                                               const vector<LogicalType> &types, const string &schema) const {
	auto &context = Context();
	auto binder = Binder::CreateBinder(context);
	if (!schema.empty() && !lake_name.empty()) {
		binder->EntryRetriever().SetSearchPath({CatalogSearchEntry(ToName(lake_name), ToName(schema))});
	}
	binder->bind_context.AddGenericBinding(TableIndex(0), "_ducklake_rows", names, types);
	auto bound = ExpressionBinder(*binder, context).Bind(expression);
	if (bound->HasSubquery()) {
		throw BinderException("A subquery cannot be used here");
	}
	ExpressionIterator::VisitExpressionMutable<BoundColumnRefExpression>(
	    bound, [](BoundColumnRefExpression &column, unique_ptr<Expression> &place) {
		    place = make_uniq<BoundReferenceExpression>(TypeOf(column), BindingOf(column).column_index);
	    });
	return bound;
}

void Engine::CheckExpression(rust::Str expression, rust::Slice<const Field> columns, rust::Str schema) const {
	BindOverColumns(ParseSortKey(expression), NamesOf(columns), TypesOf(columns), Std(schema));
}

static void Substitute(unique_ptr<ParsedExpression> &expression, const ParsedExpression &synonym,
                       const SqlName &column) {
	if (expression->Equals(synonym)) {
		expression = make_uniq<ColumnRefExpression>(column);
	}
	ParsedExpressionIterator::EnumerateChildren(
	    *expression, [&](unique_ptr<ParsedExpression> &child) { Substitute(child, synonym, column); });
}

rust::Vec<uint8_t> Engine::TestRows(rust::Str condition, rust::Slice<const Field> columns,
                                    rust::Slice<const rust::String> synonyms, rust::Slice<const Cell> cells) const {
	auto parsed = ParseExpression(Std(condition));
	auto names = NamesOf(columns);
	for (idx_t i = 0; i < columns.size(); i++) {
		if (!synonyms[i].empty()) {
			Substitute(parsed, *ParseExpression(Std(synonyms[i])), names[i]);
		}
	}
	auto test = BoundCastExpression::AddCastToType(
	    Context(), BindOverColumns(std::move(parsed), names, TypesOf(columns)), LogicalType::BOOLEAN);
	rust::Vec<uint8_t> verdicts;
	if (!cells.empty()) {
		auto rows = DecodeRows(columns, cells);
		Vector result(LogicalType::BOOLEAN);
		ExpressionExecutor(Context(), *test).ExecuteExpression(rows->rows, result);
		for (idx_t row = 0; row < rows->rows.size(); row++) {
			verdicts.push_back(Value::NotDistinctFrom(result.GetValue(row), Value::BOOLEAN(true)));
		}
	}
	return verdicts;
}

} // namespace ducklake
