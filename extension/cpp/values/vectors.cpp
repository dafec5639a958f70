// Casts of whole vectors, and the leaves of nested ones.
#include "values/values.hpp"

namespace ducklake {

void CastVector(ClientContext &context, Vector &from, Vector &to, idx_t count) {
	static const auto zoned_nanoseconds = ZonedNanoseconds();
	auto has_zone = [](const LogicalType &type) {
		return type.id() == LogicalTypeId::TIMESTAMP_TZ || type.id() == LogicalTypeId::TIME_TZ ||
		       type == zoned_nanoseconds;
	};
	if (from.GetType() == to.GetType()) {
		to.Reference(from);
	} else if (TypeVisitor::Contains(to.GetType(), has_zone) ||
	           (TypeVisitor::Contains(from.GetType(), has_zone) && !to.GetType().IsJSONType())) {
		VectorOperations::DefaultCast(from, to, count);
	} else {
		VectorOperations::Cast(context, from, to, count);
	}
}

void CopyNulls(Vector &from, Vector &to, idx_t count) {
	for (idx_t row = 0; row < count; row++) {
		if (FlatVector::IsNull(from, row)) {
			FlatVector::SetNull(to, row, true);
		}
	}
}

void VisitLeaves(const Field &field, Vector &vector, idx_t count,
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

} // namespace ducklake
