#include "scan/conversion.hpp"

namespace ducklake {

bool IsVerbatim(const Source &source, const LogicalType &stored, const LogicalType &wanted) {
	std::function<bool(const Source &)> in_place = [&](const Source &parent) {
		int64_t index = 0;
		return parent.via.empty() &&
		       std::all_of(parent.children.begin(), parent.children.end(), [&](const Source &child) {
			       return child.kind == SourceKind::Stored && child.number == index++ && in_place(child);
		       });
	};
	return source.kind == SourceKind::Stored && stored == wanted && in_place(source);
}

static void ConvertFields(ClientContext &context, const Source &source, Vector &stored, Vector &result, idx_t count) {
	Flatten(stored, count);
	for (idx_t i = 0; i < source.children.size(); i++) {
		auto &child = source.children[i];
		auto field = NewVector(FieldOf(result, i).GetType(), count);
		if (child.kind == SourceKind::Stored) {
			Convert(context, child, FieldOf(stored, NumericCast<idx_t>(child.number)), field, count);
		} else {
			field.Reference(ConstantOf(FromText(child.constant, field.GetType()), count));
		}
		VectorOperations::Copy(field, FieldOf(result, i), count, 0, 0);
	}
	CopyNulls(stored, result, count);
}

static void ConvertScalars(ClientContext &context, Vector &from, Vector &to, idx_t count) {
	auto source = from.GetType().id();
	auto target = to.GetType().id();
	if (source == LogicalTypeId::GEOMETRY && (target == LogicalTypeId::GEOMETRY || target == LogicalTypeId::BLOB)) {
		// A geometry is its WKB. The coordinate system is the column's, whatever a file says.
		return to.Reinterpret(from);
	}
	if (source == LogicalTypeId::BLOB && target == LogicalTypeId::GEOMETRY) {
		// The session has turned the conversion of GeoParquet off.
		Geometry::FromBinary(from, to, count, true);
		return;
	}
	if (source == LogicalTypeId::VARCHAR && target == LogicalTypeId::INTERVAL) {
		RespellLongIntervals(from, count);
	}
	CastVector(context, from, to, count);
}

void Convert(ClientContext &context, const Source &source, Vector &stored, Vector &result, idx_t count) {
	auto &type = result.GetType();
	if (IsVerbatim(source, stored.GetType(), type)) {
		result.Reference(stored);
	} else if (type.id() == LogicalTypeId::STRUCT) {
		ConvertFields(context, source, stored, result, count);
	} else if (!source.children.empty()) {
		Flatten(stored, count);
		auto size = ListVector::GetListSize(stored);
		auto elements = NewVector(ListType::GetChildType(type), size);
		if (type.id() == LogicalTypeId::MAP) {
			ConvertFields(context, source, ElementsOf(stored), elements, size);
		} else {
			Convert(context, source.children[0], ElementsOf(stored), elements, size);
		}
		ListVector::Append(result, elements, size);
		std::copy_n(FlatVector::GetData<list_entry_t>(stored), count, Writable<list_entry_t>(result));
		CopyNulls(stored, result, count);
	} else {
		std::list<Vector> widened;
		auto current = &stored;
		for (auto &name : source.via) {
			widened.push_back(NewVector(NamedType(Std(name)), count));
			ConvertScalars(context, *current, widened.back(), count);
			current = &widened.back();
		}
		ConvertScalars(context, *current, result, count);
	}
}

} // namespace ducklake
