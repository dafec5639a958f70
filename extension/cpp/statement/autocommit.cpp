#include "statement/autocommit.hpp"

#include "functions/call.hpp"
#include "functions/functions.hpp"
#include "statement/action.hpp"
#include "statement/recipe.hpp"
#include "statement/repetition.hpp"
#include "statement/script_text.hpp"
#include "write/modify.hpp"

namespace ducklake {

namespace {

using Clock = std::chrono::steady_clock;

constexpr char EXTENSION_NAME[] = "ducklake_autocommit";
constexpr std::chrono::milliseconds INTERRUPT_POLL(2);

//! Runs on another thread, so that this one can pass on the user's interrupt and still learn the true outcome.
void RunAgain(ClientContext &user, Repetition &repetition, const Recipe &recipe, Reruns &reruns) {
	auto outcome = std::async(std::launch::async, [&] {
		auto &transaction = LakeTransaction::Get(repetition.Context(), recipe.lake);
		transaction.session->run_again(transaction.engine, reruns, repetition);
	});
	while (outcome.wait_for(INTERRUPT_POLL) != std::future_status::ready) {
		if (IsInterrupted(user)) {
			repetition.Context().Interrupt();
		}
	}
	try {
		outcome.get();
	} catch (std::exception &) {
		if (repetition.obstacle) {
			reruns.give_up(*repetition.obstacle);
		}
		throw;
	}
}

//! Returns the rows of the run that has committed, unless that is the first.
unique_ptr<ColumnDataCollection> CommitSomeRun(ClientContext &context, const Recipe &recipe,
                                               Clock::duration first_run) {
	auto &transaction = LakeTransaction::Get(context, recipe.lake);
	auto microseconds = std::chrono::duration_cast<std::chrono::microseconds>(first_run).count();
	auto reruns = transaction.session->commit_statement(transaction.engine, NumericCast<uint64_t>(microseconds));
	while (!reruns->has_committed()) {
		Repetition repetition(context, recipe);
		RunAgain(context, repetition, recipe, *reruns);
		if (reruns->has_committed()) {
			repetition.Context().ClearInterrupt();
			return repetition.Finish();
		}
	}
	return nullptr;
}

//! Has the present query commit when its client asks for the result. An operator could not do that: a client may
//! abandon a query and leave it running, and then counts on a rollback.
class CommitHook : public ClientContextState {
public:
	void Set(ClientContext &context, const PhysicalOperator &plan, const std::shared_ptr<Recipe> &recipe) {
		if (context.config.get_result_collector) {
			return;
		}
		is_set = true;
		context.config.get_result_collector = [&plan, recipe](ClientContext &client, PreparedStatementData &statement) {
			auto &root = statement.physical_plan->Root();
			auto &executed = root.type == PhysicalOperatorType::EXECUTE ? root.GetChildren()[0].get() : root;
			if (&executed != &plan) {
				return PhysicalResultCollector::GetResultCollector(client, statement);
			}
			recipe->result_types = statement.types;
			recipe->is_call |= statement.statement_type == StatementType::SELECT_STATEMENT;
			return CollectorWith(statement, [&client, recipe, start = Clock::now()] {
				return CommitSomeRun(client, *recipe, Clock::now() - start);
			});
		};
	}

	using ClientContextState::QueryEnd;
	void QueryEnd(ClientContext &context) override {
		if (std::exchange(is_set, false)) {
			context.config.get_result_collector = nullptr;
		}
	}

private:
	bool is_set = false;
};

//! Stands on top of a statement's plan, and adds no physical operator.
struct LogicalAutocommit : LogicalPassThrough {
	LogicalAutocommit(unique_ptr<LogicalOperator> input, std::shared_ptr<Recipe> recipe)
	    : LogicalPassThrough(std::move(input), {}, nullptr), recipe(std::move(recipe)) {
	}
	string GetExtensionName() const override {
		return EXTENSION_NAME;
	}
	PhysicalOperator &CreatePlan(ClientContext &context, PhysicalPlanGenerator &generator) override {
		auto &plan = generator.CreatePlan(*children[0]);
		context.registered_state->GetOrCreate<CommitHook>(EXTENSION_NAME)->Set(context, plan, recipe);
		return plan;
	}

	std::shared_ptr<Recipe> recipe;
	bool depends_on_rows = false;
};

//! What a plan does to lakes.
struct Effects {
	explicit Effects(LogicalOperator &plan) {
		Add(plan);
	}

	void Add(LogicalOperator &op) {
		if (auto table = TargetOf(op); table && !IsLake(table->catalog)) {
			writes_elsewhere = true;
		} else if (table) {
			table_names.insert(Std(table->name));
			lakes.insert(Std(table->catalog.GetName()));
			(op.type == LogicalOperatorType::LOGICAL_INSERT ? inserts : changes_rows) = true;
		} else if (auto call = CallOf(op); call && call->writes) {
			lakes.insert(call->lake);
			calls = true;
		}
		if (auto scan = ScanOf(op)) {
			reads_lake = true;
			table_names.insert(scan->table ? Std(scan->table->name) : "");
		}
		for (auto &child : op.children) {
			Add(*child);
		}
	}

	case_insensitive_set_t lakes, table_names;
	bool inserts = false, changes_rows = false, calls = false, reads_lake = false, writes_elsewhere = false;
};

bool ChangesDefinitions(LogicalOperator &plan) {
	auto type = plan.type;
	return type == LogicalOperatorType::LOGICAL_CREATE_TABLE || type == LogicalOperatorType::LOGICAL_CREATE_VIEW ||
	       type == LogicalOperatorType::LOGICAL_CREATE_SCHEMA || type == LogicalOperatorType::LOGICAL_CREATE_MACRO ||
	       type == LogicalOperatorType::LOGICAL_ALTER || type == LogicalOperatorType::LOGICAL_DROP ||
	       type == LogicalOperatorType::LOGICAL_CREATE_SEQUENCE || type == LogicalOperatorType::LOGICAL_CREATE_TYPE ||
	       (IsAction(plan) && plan.children.empty()) || IsOwnStatement(plan);
}

bool HoldsAnotherStatement(LogicalOperatorType type) {
	return type == LogicalOperatorType::LOGICAL_EXPLAIN || type == LogicalOperatorType::LOGICAL_PREPARE ||
	       type == LogicalOperatorType::LOGICAL_EXECUTE || type == LogicalOperatorType::LOGICAL_COPY_DATABASE;
}

} // namespace

void CommitBeforeResult(Binder &binder, BoundStatement &statement) {
	auto &context = binder.context;
	auto &plan = *statement.plan;
	// A statement that is only prepared is bound again for each run.
	bool is_running = context.transaction.GetActiveQuery() != MAXIMUM_QUERY_ID;
	if (!context.transaction.IsAutoCommit() || !is_running || HoldsAnotherStatement(plan.type)) {
		return;
	}
	Effects effects(plan);
	for (auto &[name, modification] : binder.GetStatementProperties().modified_databases) {
		auto database = DatabaseManager::Get(context).GetDatabase(context, name);
		if (!database || !ChangesDefinitions(plan)) {
			continue;
		}
		if (IsLake(database->GetCatalog())) {
			effects.lakes.insert(Std(name));
		} else {
			effects.writes_elsewhere = true;
		}
	}
	// The user's own transaction would commit the first run's changes to another database as well.
	if (effects.lakes.size() != 1 || effects.writes_elsewhere) {
		return;
	}
	// Keeping a source costs a copy, which is worth it only where the rivals' rows can be a conflict.
	bool depends_on_rows = effects.changes_rows || (effects.inserts && effects.reads_lake);
	bool reads_once = !IsOwnStatement(plan) && ReadsOnce(context, plan);
	if (!depends_on_rows && reads_once) {
		return;
	}
	auto recipe = std::make_shared<Recipe>();
	recipe->lake = *effects.lakes.begin();
	recipe->reads_once = reads_once;
	recipe->statement = reads_once ? nullptr : StatementIfTextIsInDoubt(context);
	recipe->table_names = std::move(effects.table_names);
	recipe->is_call = effects.calls && !ChangesDefinitions(plan) && !effects.inserts && !effects.changes_rows;
	if (auto parameters = binder.GetParameters()) {
		recipe->parameters = parameters->GetParameterData();
	}
	auto autocommit = make_uniq<LogicalAutocommit>(std::move(statement.plan), recipe);
	autocommit->depends_on_rows = depends_on_rows;
	statement.plan = std::move(autocommit);
}

void PrepareForReruns(ClientContext &context, LogicalOperator &plan) {
	if (plan.type == LogicalOperatorType::LOGICAL_EXECUTE && !plan.children.empty()) {
		return PrepareForReruns(context, *plan.children[0]);
	}
	if (plan.type != LogicalOperatorType::LOGICAL_EXTENSION_OPERATOR ||
	    plan.Cast<LogicalExtensionOperator>().GetExtensionName() != EXTENSION_NAME) {
		return;
	}
	auto &autocommit = static_cast<LogicalAutocommit &>(plan);
	if (autocommit.depends_on_rows) {
		SavePlan(context, plan.children[0], *autocommit.recipe);
	}
}

} // namespace ducklake
