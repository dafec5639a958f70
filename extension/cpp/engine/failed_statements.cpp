// Notices the errors after which DuckDB leaves a transaction open.
#include "engine/engine.hpp"

namespace ducklake {

namespace {

constexpr char STATE_NAME[] = "ducklake_failed_statements";

struct FailedStatements : ClientContextState {
	using ClientContextState::QueryEnd;

	void TransactionBegin(MetaTransaction &, ClientContext &) override {
		has_failed = false;
		known_syntax_errors = UntracedSyntaxErrors();
	}
	//! A connection parses only between its statements.
	void QueryBegin(ClientContext &) override {
		has_failed |= known_syntax_errors != UntracedSyntaxErrors();
	}
	void QueryEnd(ClientContext &, optional_ptr<ErrorData> error) override {
		has_failed |= error && error->HasError();
		known_syntax_errors = UntracedSyntaxErrors();
	}

	bool has_failed = false;
	idx_t known_syntax_errors = UntracedSyntaxErrors();
};

} // namespace

void WatchForFailedStatements(ClientContext &context) {
	context.registered_state->GetOrCreate<FailedStatements>(STATE_NAME);
}

bool Engine::HasFailedStatement() const {
	auto context = user.lock();
	auto state = context ? context->registered_state->Get<FailedStatements>(STATE_NAME) : nullptr;
	return state && state->has_failed;
}

void Engine::AbortOnAnyError() const {
	if (auto context = user.lock()) {
		context->transaction.SetInvalidationPolicy(TransactionInvalidationPolicy::ALL_ERRORS_INVALIDATE_TRANSACTION);
	}
}

} // namespace ducklake
