// The engine's connection, and its settings, secrets and casts.
#include "ducklake/src/bridge/engine.rs.h"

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

bool Engine::HasDatabase(rust::Str name) const {
	return DatabaseManager::Get(db).GetDatabase(ToName(name)) != nullptr;
}

void Engine::Warn(rust::Str message) const {
	DUCKDB_LOG_WARNING(db, Std(message));
}

void Engine::Log(rust::Str message) const {
	DUCKDB_LOG_INTERNAL(db, LOG_TYPE, LogLevel::LOG_INFO, Std(message));
}

void Engine::ReportProgress(double done) const {
	progress = done;
}

size_t Engine::MemoryLimit() const {
	return BufferManager::GetBufferManager(db).GetMaxMemory();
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
	auto source = ConstantOf(Value(Std(text)).CastAs(Context(), DeclaredTypeOf(from)), 1);
	auto target = NewVector(DeclaredTypeOf(to), 1);
	CastVector(Context(), source, target, 1);
	return ToText(target.GetValue(0)).value;
}

int64_t Engine::TimeBeforeNow(rust::Str interval) const {
	auto age = Value(Std(interval)).DefaultCastAs(LogicalType::INTERVAL).GetValue<interval_t>();
	return Interval::Add(Timestamp::GetCurrentTimestamp(), Interval::Invert(age)).value;
}

} // namespace ducklake
