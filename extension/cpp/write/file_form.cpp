#include "write/file_form.hpp"

#include "write/variants.hpp"

namespace ducklake {

FormApplier::FormApplier(const WriteSpec &spec, FileForm form_p) : spec(spec), form(std::move(form_p)) {
	for (auto &column : form.columns) {
		types.push_back(TypeOf(column.field));
	}
}

child_list_t<Value> FormApplier::Options() const {
	child_list_t<Value> options, shredding;
	for (auto &field : form.shredding) {
		shredding.emplace_back(ToName(field.name), Value(TypeOf(field).ToString()));
	}
	if (!shredding.empty()) {
		options.emplace_back("shredding", Value::STRUCT(std::move(shredding)));
	}
	if (form.dictionary_limit >= 0) {
		options.emplace_back("dictionary_size_limit", Value::BIGINT(form.dictionary_limit));
	}
	return options;
}

static void RespellIfInterval(const Field &field, Vector &texts, idx_t count) {
	if (field.type_name == "INTERVAL") {
		RespellLongIntervals(texts, count);
	}
}

unique_ptr<ColumnDataCollection> FormApplier::AsStored(ClientContext &context,
                                                       unique_ptr<ColumnDataCollection> rows) const {
	if (rows->Types() == types && !form.copies_rows) {
		return rows;
	}
	auto stored = make_uniq<ColumnDataCollection>(context, types);
	DataChunk cast;
	cast.Initialize(context, types);
	for (auto &chunk : rows->Chunks()) {
		cast.Reset();
		SetRowCount(cast, chunk.size());
		for (idx_t index = 0; index < types.size(); index++) {
			CastVector(context, chunk.data[index], cast.data[index], chunk.size());
			if (form.columns[index].is_text) {
				VisitLeaves(spec.columns[index], cast.data[index], chunk.size(), RespellIfInterval);
			}
		}
		if (!form.copies_rows) {
			stored->Append(cast);
			continue;
		}
		DataChunk copy;
		copy.Initialize(context, types);
		cast.Copy(copy);
		for (idx_t index = 0; index < types.size(); index++) {
			if (form.columns[index].widens_small_decimals) {
				WidenSmallDecimals(copy.data[index], copy.size());
			}
		}
		stored->Append(copy);
	}
	return stored;
}

} // namespace ducklake
