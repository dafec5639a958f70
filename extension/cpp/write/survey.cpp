#include "write/survey.hpp"

#include "write/variants.hpp"

namespace ducklake {

template <class T, class VISIT>
static void ForEach(Vector &vector, idx_t count, VISIT visit) {
	auto values = FlatSlice<T>(vector, count).data();
	auto &validity = FlatVector::Validity(vector);
	for (idx_t row = 0; row < count; row++) {
		if (validity.RowIsValid(row)) {
			visit(values[row]);
		}
	}
}

//! The Parquet writer cuts bounds that are longer.
constexpr idx_t WRITER_BOUND_BYTES = 256;

namespace {

//! The entries that the Parquet writer would put in a dictionary.
template <class T>
struct Dictionary {
	void Add(Vector &leaf, idx_t count) {
		ForEach<T>(leaf, count, [&](T value) {
			auto &entry = *entries.insert(value).first;
			has_mixed_forms |= std::memcmp(&entry, &value, sizeof(T)) != 0;
		});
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

//! Gathers what the leaves of one column hold.
struct ColumnSurveyor {
	void Add(const Field &field, Vector &leaf, idx_t count) {
		switch (leaf.GetType().id()) {
		case LogicalTypeId::FLOAT:
			return AddFloats<float>(field, leaf, count);
		case LogicalTypeId::DOUBLE:
			return AddFloats<double>(field, leaf, count);
		case LogicalTypeId::HUGEINT:
			return AddIntegers<hugeint_t>(leaf, count);
		case LogicalTypeId::UHUGEINT:
			return AddIntegers<uhugeint_t>(leaf, count);
		case LogicalTypeId::INTERVAL:
			return AddIntervals(leaf, count);
		case LogicalTypeId::TIME_TZ:
			return AddZonedTimes(leaf, count);
		case LogicalTypeId::VARCHAR:
		case LogicalTypeId::BLOB:
			return AddStrings(field, leaf, count);
		case LogicalTypeId::VARIANT:
			return variants.Add(leaf, count);
		default:
			return;
		}
	}

	static bool LooksAt(const LogicalType &type) {
		auto id = type.id();
		return type.IsFloating() || id == LogicalTypeId::HUGEINT || id == LogicalTypeId::UHUGEINT ||
		       id == LogicalTypeId::INTERVAL || id == LogicalTypeId::TIME_TZ || id == LogicalTypeId::VARIANT ||
		       id == LogicalTypeId::VARCHAR || id == LogicalTypeId::BLOB;
	}

	void AddStrings(const Field &field, Vector &leaf, idx_t count) {
		std::string_view greatest;
		ForEach<string_t>(leaf, count, [&](const string_t &value) {
			if (value.GetSize() > WRITER_BOUND_BYTES) {
				greatest = std::max(greatest, std::string_view(value.GetData(), WRITER_BOUND_BYTES));
			}
		});
		if (!greatest.empty() && greatest > greatest_long[field.id]) {
			greatest_long[field.id] = greatest;
		}
	}

	void AddZonedTimes(Vector &leaf, idx_t count) {
		const dtime_tz_t end_of_day(dtime_t(Interval::MICROS_PER_DAY), 0);
		ForEach<dtime_tz_t>(leaf, count, [&](dtime_tz_t time) {
			found.changes_zoned_time |= time.offset() != 0 || time == end_of_day;
		});
	}

	template <class T>
	void AddFloats(const Field &field, Vector &leaf, idx_t count) {
		bool has_nan = false;
		bool has_idle_sign = false;
		ForEach<T>(leaf, count, [&](T number) {
			has_nan |= std::isnan(number);
			has_idle_sign |= std::signbit(number) & !(number < 0);
		});
		if (has_nan) {
			with_nan.insert(field.id);
		}
		found.has_signed_zero_or_nan |= has_idle_sign;
		has_unusual_form |= has_idle_sign;
	}

	static uint64_t MagnitudeOf(uhugeint_t number) {
		return number.upper == 0 ? number.lower : NumericLimits<uint64_t>::Maximum();
	}

	static uint64_t MagnitudeOf(hugeint_t number) {
		if (number.upper == -1 && number.lower != 0) {
			return ~number.lower + 1;
		}
		return number.upper == 0 ? number.lower : NumericLimits<uint64_t>::Maximum();
	}

	template <class T>
	void AddIntegers(Vector &leaf, idx_t count) {
		auto greatest = found.greatest_magnitude;
		ForEach<T>(leaf, count, [&](T number) { greatest = MaxValue(greatest, MagnitudeOf(number)); });
		found.greatest_magnitude = greatest;
	}

	void AddIntervals(Vector &leaf, idx_t count) {
		ForEach<interval_t>(leaf, count, [&](interval_t span) {
			found.has_negative_interval_part |= span.months < 0 || span.days < 0 || span.micros < 0;
			found.has_fraction_of_millisecond |= span.micros % Interval::MICROS_PER_MSEC != 0;
			found.greatest_interval_micros = MaxValue(found.greatest_interval_micros, span.micros);
			has_unusual_form |= span.days >= Interval::DAYS_PER_MONTH || span.micros >= Interval::MICROS_PER_DAY;
		});
	}

	ColumnSurvey found {};
	VariantTally variants;
	set<int64_t> with_nan;
	map<int64_t, string> greatest_long;
	//! Whether a value is not in the normal form of those that equal it, as -0.0 is not, or 30 days, which equal a
	//! month.
	bool has_unusual_form = false;
};

} // namespace

constexpr uint64_t NEVER_MIXES = std::numeric_limits<uint64_t>::max();

static uint64_t MixingDictionarySize(const Field &field, const ColumnDataCollection &rows, column_t column) {
	auto limit = default_dictionary_limit(rows.Count());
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
		if (size > limit) {
			return size;
		}
	}
	bool mixes = floats.has_mixed_forms || doubles.has_mixed_forms || intervals.has_mixed_forms;
	return mixes ? size : NEVER_MIXES;
}

RowGroupSurvey SurveyOf(const WriteSpec &spec, const ColumnDataCollection &rows) {
	RowGroupSurvey survey {};
	survey.row_count = rows.Count();
	for (idx_t index = 0; index < spec.stored_columns; index++) {
		if (!TypeVisitor::Contains(rows.Types()[index], ColumnSurveyor::LooksAt)) {
			continue;
		}
		auto &column = spec.columns[index];
		ColumnSurveyor surveyor;
		for (auto &chunk : rows.Chunks({index})) {
			VisitLeaves(column, chunk.data[0], chunk.size(),
			            [&](const Field &field, Vector &leaf, idx_t count) { surveyor.Add(field, leaf, count); });
		}
		auto &found = surveyor.found;
		found.index = index;
		found.variants = surveyor.variants.Describe();
		found.mixing_dictionary_size =
		    surveyor.has_unusual_form ? MixingDictionarySize(column, rows, index) : NEVER_MIXES;
		survey.columns.push_back(std::move(found));
		std::copy(surveyor.with_nan.begin(), surveyor.with_nan.end(), std::back_inserter(survey.columns_with_nan));
		for (auto &[leaf, start] : surveyor.greatest_long) {
			LongValue value {leaf, {}};
			std::copy(start.begin(), start.end(), std::back_inserter(value.start));
			survey.long_values.push_back(std::move(value));
		}
	}
	return survey;
}

} // namespace ducklake
