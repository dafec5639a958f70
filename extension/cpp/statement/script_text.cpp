#include "statement/script_text.hpp"

namespace ducklake {

namespace {

constexpr char STATE_NAME[] = "ducklake_statement_keeper";

std::atomic<idx_t> doubtful_scripts {0};

//! DuckDB shows a statement to an extension only when it has failed to bind.
struct StatementKeeper : ClientContextState {
	explicit StatementKeeper(ClientContext &context) : context(context) {
	}

	bool CanRequestRebind() override {
		statement = nullptr;
		has_asked = false;
		may_ask = doubtful_scripts > 0 && context.transaction.IsAutoCommit();
		return may_ask;
	}
	RebindQueryInfo OnPlanningError(ClientContext &, SQLStatement &failed, ErrorData &) override {
		// DuckDB binds a copy first, and a plan cannot be copied.
		bool has_failed_for_us = may_ask && (has_asked || failed.type == StatementType::LOGICAL_PLAN_STATEMENT);
		statement = has_asked ? failed.Copy() : nullptr;
		may_ask = false;
		return has_failed_for_us ? RebindQueryInfo::ATTEMPT_TO_REBIND : RebindQueryInfo::DO_NOT_REBIND;
	}
	RebindQueryInfo OnFinalizePrepare(ClientContext &, PreparedStatementData &, PreparedStatementMode) override {
		may_ask = false;
		return RebindQueryInfo::DO_NOT_REBIND;
	}

	ClientContext &context;
	bool may_ask = false, has_asked = false;
	unique_ptr<SQLStatement> statement;
};

struct ForEachConnection : ExtensionCallback {
	void OnConnectionOpened(ClientContext &context) override {
		context.registered_state->GetOrCreate<StatementKeeper>(STATE_NAME, context);
	}
};

} // namespace

DoubtfulScript::DoubtfulScript(string own_statement)
    : own_statement(std::move(own_statement)), is_counted(MISCUTS_SCRIPTS) {
	doubtful_scripts += is_counted ? 1 : 0;
}

void DoubtfulScript::ClearIfExact(ClientContext &context) {
	if (context.transaction.GetActiveQuery() == MAXIMUM_QUERY_ID) {
		return;
	}
	auto text = context.GetCurrentQuery();
	StringUtil::Trim(text);
	if (text == own_statement && is_counted.exchange(false)) {
		doubtful_scripts--;
	}
}

void RegisterStatementKeeper(DatabaseInstance &db) {
	if (!MISCUTS_SCRIPTS) {
		return;
	}
	auto callback = make_shared_ptr<ForEachConnection>();
	ExtensionCallback::Register(DBConfig::GetConfig(db), callback);
	for (auto &context : ConnectionManager::Get(db).GetConnectionList()) {
		callback->OnConnectionOpened(*context);
	}
}

unique_ptr<SQLStatement> StatementIfTextIsInDoubt(ClientContext &context) {
	auto keeper = context.registered_state->Get<StatementKeeper>(STATE_NAME);
	if (!keeper || doubtful_scripts == 0 || context.GetCurrentQuery().empty()) {
		return nullptr;
	}
	if (keeper->may_ask) {
		keeper->has_asked = true;
		throw BinderException("The statement is to be bound again");
	}
	return keeper->statement ? keeper->statement->Copy() : nullptr;
}

} // namespace ducklake
