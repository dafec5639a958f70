#include "file_form.hpp"

namespace ducklake {

//! Unless it is given a limit, the writer gives up on a dictionary that has more entries than this allows.
constexpr idx_t ROWS_PER_DICTIONARY_ENTRY = 5;

static bool MayLoseValues(const LogicalType &type) {
	auto id = type.id();
	return id == LogicalTypeId::HUGEINT || id == LogicalTypeId::UHUGEINT || id == LogicalTypeId::INTERVAL ||
	       id == LogicalTypeId::TIME_TZ || id == LogicalTypeId::TIME_NS;
}

template <class T, class TEST>
static bool Any(Vector &vector, idx_t count, TEST test) {
	auto values = FlatSlice<T>(vector, count);
	auto &validity = FlatVector::Validity(vector);
	bool found = false;
	for (idx_t row = 0; row < count; row++) {
		found |= validity.RowIsValid(row) && test(values[row]);
	}
	return found;
}

static bool LosesValues(Vector &leaf, idx_t count) {
	constexpr int64_t EXACT_IN_DOUBLE = int64_t(1) << 53;
	switch (leaf.GetType().id()) {
	case LogicalTypeId::HUGEINT:
		return Any<hugeint_t>(leaf, count, [&](hugeint_t n) {
			return n > hugeint_t(EXACT_IN_DOUBLE) || n < hugeint_t(-EXACT_IN_DOUBLE);
		});
	case LogicalTypeId::UHUGEINT:
		return Any<uhugeint_t>(leaf, count, [&](uhugeint_t n) { return n > uhugeint_t(EXACT_IN_DOUBLE); });
	case LogicalTypeId::INTERVAL:
		return Any<interval_t>(leaf, count, [](interval_t span) {
			return span.months < 0 || span.days < 0 || span.micros < 0 || span.micros % 1000 != 0 ||
			       span.micros / 1000 > NumericLimits<uint32_t>::Maximum();
		});
	case LogicalTypeId::TIME_TZ:
		return Any<dtime_tz_t>(leaf, count, [](dtime_tz_t time) { return time.offset() != 0; });
	default:
		return leaf.GetType().id() == LogicalTypeId::TIME_NS;
	}
}

static void VisitLeaves(const Field &field, Vector &vector, idx_t count,
                        const std::function<void(const Field &, Vector &, idx_t)> &visit) {
	if (field.children.empty()) {
		return visit(field, vector, count);
	}
	Flatten(vector, count);
	auto kind = vector.GetType().id();
	auto &parent = kind == LogicalTypeId::STRUCT ? vector : ElementsOf(vector);
	count = kind == LogicalTypeId::STRUCT ? count : ListVector::GetListSize(vector);
	for (idx_t i = 0; i < field.children.size(); i++) {
		VisitLeaves(field.children[i], kind == LogicalTypeId::LIST ? parent : FieldOf(parent, i), count, visit);
	}
}

template <class TEST>
static bool AnyFloat(Vector &leaf, idx_t count, TEST test) {
	return leaf.GetType() == LogicalType::FLOAT ? Any<float>(leaf, count, test) : Any<double>(leaf, count, test);
}

//! Whether a value is not in the normal form of those that equal it, as -0.0 is not, or 30 days, which equal a month.
static bool HasUnusualForm(Vector &leaf, idx_t count) {
	if (leaf.GetType().id() == LogicalTypeId::INTERVAL) {
		return Any<interval_t>(leaf, count, [](interval_t span) {
			return span.days >= Interval::DAYS_PER_MONTH || span.micros >= Interval::MICROS_PER_DAY;
		});
	}
	return leaf.GetType().IsFloating() &&
	       AnyFloat(leaf, count, [](auto number) { return std::signbit(number) && !(number < 0); });
}

//! The entries that the Parquet writer would put in a dictionary.
template <class T>
struct Dictionary {
	void Add(Vector &leaf, idx_t count) {
		has_mixed_forms |= Any<T>(
		    leaf, count, [&](T value) { return std::memcmp(&*entries.insert(value).first, &value, sizeof(T)) != 0; });
	}

	struct Comparison {
		size_t operator()(T value) const {
			return Hash<T>(value);
		}
		bool operator()(T left, T right) const {
			return Equals::Operation(left, right);
		}
	};

	std::unordered_set<T, Comparison, Comparison> entries;
	bool has_mixed_forms = false;
};

//! A size that the column's dictionaries would reach, if they may take different values for one.
static idx_t HarmfulDictionarySize(const Field &field, const ColumnDataCollection &rows, column_t column) {
	Dictionary<float> floats;
	Dictionary<double> doubles;
	Dictionary<interval_t> intervals;
	idx_t size = 1;
	for (auto &chunk : rows.Chunks({column})) {
		VisitLeaves(field, chunk.data[0], chunk.size(), [&](const Field &, Vector &leaf, idx_t count) {
			if (leaf.GetType().id() == LogicalTypeId::FLOAT) {
				floats.Add(leaf, count);
			} else if (leaf.GetType().id() == LogicalTypeId::DOUBLE) {
				doubles.Add(leaf, count);
			} else if (leaf.GetType().id() == LogicalTypeId::INTERVAL) {
				intervals.Add(leaf, count);
			}
		});
		// The vectors within a nested value may hold some that no row has, so counting those proves nothing.
		if (field.children.empty()) {
			size = floats.entries.size() + doubles.entries.size() + intervals.entries.size();
		}
		if (size > rows.Count() / ROWS_PER_DICTIONARY_ENTRY) {
			return size;
		}
	}
	bool is_harmful = floats.has_mixed_forms || doubles.has_mixed_forms || intervals.has_mixed_forms;
	return is_harmful ? size : NumericLimits<idx_t>::Maximum();
}

Survey::Survey(const WriteSpec &spec, const ColumnDataCollection &rows)
    : row_count(rows.Count()), columns(spec.stored_columns) {
	auto is_at_risk = [](const LogicalType &type) {
		return type.IsFloating() || type.id() == LogicalTypeId::VARIANT || MayLoseValues(type);
	};
	for (idx_t index = 0; index < columns.size(); index++) {
		auto &type = rows.Types()[index];
		if (!TypeVisitor::Contains(type, is_at_risk)) {
			continue;
		}
		auto &column = columns[index];
		bool has_unusual_form = false;
		auto examine = [&](const Field &field, Vector &leaf, idx_t count) {
			if (leaf.GetType().id() == LogicalTypeId::VARIANT) {
				return column.variants.Add(leaf, count);
			}
			column.needs_text = column.needs_text || LosesValues(leaf, count);
			has_unusual_form = has_unusual_form || HasUnusualForm(leaf, count);
			if (leaf.GetType().IsFloating() && AnyFloat(leaf, count, [](auto number) { return std::isnan(number); })) {
				with_nan.insert(field.id);
			}
		};
		for (auto &chunk : rows.Chunks({index})) {
			VisitLeaves(spec.columns[index], chunk.data[0], chunk.size(), examine);
		}
		if (column.variants.HasNegativeZero()) {
			harmful_dictionary_size = 1;
		} else if (has_unusual_form) {
			harmful_dictionary_size =
			    MinValue(harmful_dictionary_size, HarmfulDictionarySize(spec.columns[index], rows, index));
		}
	}
}

static bool KeepsFormsApart(const Survey &survey, std::optional<idx_t> dictionary_limit) {
	return dictionary_limit.value_or(survey.row_count / ROWS_PER_DICTIONARY_ENTRY) < survey.harmful_dictionary_size;
}

std::optional<FileForm::VariantForm> FileForm::FormFor(const Field &field, const VariantShape &shape) {
	// DuckDB 1.5 cannot write a VARIANT within a nested type.
	bool is_nested = !field.children.empty();
	if (shape.IsPlain() && !(is_nested && shape.IsJson())) {
		return VariantForm();
	}
	for (auto small_decimals : {SmallDecimals::AS_GIVEN, SmallDecimals::WIDENED}) {
		auto shredding = shape.BestShredding(small_decimals);
		if (!is_nested && shape.Survives(shredding, small_decimals)) {
			return VariantForm {VariantForm::SHREDDED, shredding, small_decimals};
		}
	}
	return shape.IsJson() ? std::optional(VariantForm {VariantForm::JSON, {}}) : std::nullopt;
}

FileForm::FileForm(const WriteSpec &spec, const Survey &first, optional_ptr<const FileForm> outgrown)
    : spec(spec), columns(spec.stored_columns) {
	// A form also suits the rows of the one that it succeeds, so that rows of two kinds in turn make few files.
	dictionary_limit = outgrown ? outgrown->dictionary_limit : std::nullopt;
	if (!KeepsFormsApart(first, dictionary_limit)) {
		dictionary_limit = first.harmful_dictionary_size / 2;
	}
	for (idx_t index = 0; index < columns.size(); index++) {
		auto &field = spec.columns[index];
		auto &column = columns[index];
		auto &survey = first.columns[index];
		column.as_text = survey.needs_text || (outgrown && outgrown->columns[index].as_text);
		column.shape.Add(survey.variants);
		if (outgrown) {
			column.shape.Add(outgrown->columns[index].shape);
		}
		auto form = FormFor(field, column.shape);
		if (!form) {
			column.shape = VariantShape();
			column.shape.Add(survey.variants);
			form = FormFor(field, column.shape);
		}
		if (!form) {
			throw InvalidInputException("Column \"%s\" has VARIANT values that a Parquet file would change, beside "
			                            "values that JSON has no type "
			                            "for. Cast them to JSON first",
			                            Std(field.name));
		}
		column.variants = *form;
	}
}

bool FileForm::Admit(Column &column, const Survey::Column &survey) {
	if (survey.needs_text && !column.as_text) {
		return false;
	}
	column.shape.Add(survey.variants);
	auto &form = column.variants;
	switch (form.kind) {
	case VariantForm::JSON:
		return survey.variants.IsJson();
	case VariantForm::SHREDDED:
		return survey.variants.Survives(form.shredding, form.small_decimals);
	default:
		return column.shape.IsPlain();
	}
}

bool FileForm::Admit(const Survey &survey) {
	for (idx_t index = 0; index < columns.size(); index++) {
		if (!Admit(columns[index], survey.columns[index])) {
			return false;
		}
	}
	return KeepsFormsApart(survey, dictionary_limit);
}

vector<LogicalType> FileForm::Types() const {
	vector<LogicalType> types;
	for (idx_t index = 0; index < columns.size(); index++) {
		auto &column = columns[index];
		types.push_back(TypeVisitor::VisitReplace(TypeOf(spec.columns[index]), [&](const LogicalType &type) {
			if (type.id() == LogicalTypeId::VARIANT && column.variants.kind == VariantForm::JSON) {
				return LogicalType::JSON();
			}
			if (type.id() == LogicalTypeId::TIMESTAMP_SEC) {
				// The writer stores microseconds anyway, but its own conversion fails for an infinity.
				return LogicalType(LogicalType::TIMESTAMP);
			}
			return column.as_text && MayLoseValues(type) ? LogicalType(LogicalType::VARCHAR) : type;
		}));
	}
	return types;
}

child_list_t<Value> FileForm::Options() const {
	child_list_t<Value> options, shredding;
	for (idx_t index = 0; index < columns.size(); index++) {
		auto &form = columns[index].variants;
		if (form.kind == VariantForm::SHREDDED) {
			shredding.emplace_back(ToName(spec.columns[index].name), Value(form.shredding.ToString()));
		}
	}
	if (!shredding.empty()) {
		options.emplace_back("shredding", Value::STRUCT(std::move(shredding)));
	}
	if (dictionary_limit) {
		options.emplace_back("dictionary_size_limit", Value::BIGINT(NumericCast<int64_t>(*dictionary_limit)));
	}
	return options;
}

//! DuckDB sizes the buffers of version 2 encodings by a list vector's elements, too few when rows share them.
static bool NeedsOwnElements(const rust::Vec<Pair> &options, const vector<LogicalType> &types) {
	auto is_version_2 = [](const Pair &option) {
		return Std(option.name) == "parquet_version" && Std(option.value) == "V2";
	};
	auto is_nested = [](const LogicalType &type) {
		return type.IsNested();
	};
	return std::any_of(options.begin(), options.end(), is_version_2) &&
	       std::any_of(types.begin(), types.end(), is_nested);
}

unique_ptr<ColumnDataCollection> FileForm::AsStored(ClientContext &context,
                                                    unique_ptr<ColumnDataCollection> rows) const {
	auto types = Types();
	auto widens = [](const Column &column) {
		return column.variants.small_decimals == SmallDecimals::WIDENED;
	};
	auto copies = NeedsOwnElements(spec.parquet_options, types) || std::any_of(columns.begin(), columns.end(), widens);
	if (rows->Types() == types && !copies) {
		return rows;
	}
	auto stored = make_uniq<ColumnDataCollection>(context, types);
	DataChunk cast;
	cast.Initialize(context, types);
	for (auto &chunk : rows->Chunks()) {
		cast.Reset();
		SetRowCount(cast, chunk.size());
		for (idx_t index = 0; index < columns.size(); index++) {
			CastVector(context, chunk.data[index], cast.data[index], chunk.size());
			if (columns[index].as_text) {
				VisitLeaves(spec.columns[index], cast.data[index], chunk.size(),
				            [](const Field &field, Vector &leaf, idx_t count) {
					            if (field.type_name == "INTERVAL") {
						            RespellLongIntervals(leaf, count);
					            }
				            });
			}
		}
		if (!copies) {
			stored->Append(cast);
			continue;
		}
		DataChunk copy;
		copy.Initialize(context, types);
		cast.Copy(copy);
		for (idx_t index = 0; index < columns.size(); index++) {
			if (widens(columns[index])) {
				WidenSmallDecimals(copy.data[index], copy.size());
			}
		}
		stored->Append(copy);
	}
	return stored;
}

bool CanInlineNatively(const Field &field, Vector &values, idx_t count) {
	VariantShape shape;
	// DuckDB's compression takes the two zeros for one value.
	bool has_negative_zero = false;
	VisitLeaves(field, values, count, [&](const Field &, Vector &leaf, idx_t leaf_count) {
		if (leaf.GetType().id() == LogicalTypeId::VARIANT) {
			shape.Add(leaf, leaf_count);
		}
		has_negative_zero |= leaf.GetType().IsFloating() && HasUnusualForm(leaf, leaf_count);
	});
	bool can_be_flushed = field.children.empty() ? shape.HasOnlyParquetTypes() : shape.IsJson();
	return shape.IsPlain() && can_be_flushed && !has_negative_zero;
}

} // namespace ducklake
