// Registers the settings and the kind of secret that Rust declares.
#include "functions/functions.hpp"

namespace ducklake {

static unique_ptr<BaseSecret> CreateSecret(ClientContext &, CreateSecretInput &input) {
	auto required = Std(secret_parameters()[0].name);
	if (!input.options.count(required)) {
		throw InvalidInputException("A secret of TYPE ducklake requires %s", required);
	}
	auto secret = make_uniq<KeyValueSecret>(input.scope, input.type, input.provider, input.name);
	for (auto &[name, value] : input.options) {
		secret->secret_map[ToName(name)] = value;
		if (may_hold_password(ToArgument(name, value))) {
			secret->redact_keys.insert(ToName(name));
		}
	}
	return std::move(secret);
}

void RegisterSecret(ExtensionLoader &loader) {
	SecretType type;
	type.name = "ducklake";
	type.deserializer = KeyValueSecret::Deserialize<KeyValueSecret>;
	type.default_provider = "config";
	loader.RegisterSecretType(type);
	CreateSecretFunction function {"ducklake", "config", CreateSecret, {}};
	for (auto &parameter : secret_parameters()) {
		auto is_map = parameter.value == "MAP";
		function.named_parameters[ToName(parameter.name)] =
		    is_map ? LogicalType::MAP(LogicalType::VARCHAR, LogicalType::VARCHAR) : NamedType(Std(parameter.value));
	}
	loader.RegisterFunction(function);
}

static void CheckSize(ClientContext &, SetScope, Value &value) {
	if (!value.IsNull()) {
		check_size(value.ToString());
	}
}

static void CheckIsolation(ClientContext &, SetScope, Value &value) {
	check_isolation(value.ToString());
}

static void CheckVersion(ClientContext &, SetScope, Value &value) {
	if (!value.IsNull()) {
		check_version(value.ToString());
	}
}

void RegisterSettings(DBConfig &config) {
	for (auto &setting : setting_declarations()) {
		set_option_callback_t check = nullptr;
		auto scope = SetScope::GLOBAL;
		if (setting.kind == SettingKind::Isolation) {
			check = CheckIsolation;
			scope = SetScope::SESSION;
		} else if (setting.kind == SettingKind::Size) {
			check = CheckSize;
		} else if (setting.kind == SettingKind::Version) {
			check = CheckVersion;
		}
		auto type = NamedType(Std(setting.type_name));
		config.AddExtensionOption(ToName(setting.name), Std(setting.description), type,
		                          FromText(setting.default_text, type), check, scope);
	}
}

} // namespace ducklake
