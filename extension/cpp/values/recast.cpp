// Between the vectors of a declared type and those of the type that it is stored as.
#include "values/values.hpp"

namespace ducklake {

//! A union is a struct whose first field is its tag.
static void RecastFields(Vector &from, Vector &to, idx_t count) {
	Flatten(from, count);
	for (idx_t i = 0; i < StructType::GetChildCount(to.GetType()); i++) {
		auto field = NewVector(FieldOf(to, i).GetType(), count);
		Recast(FieldOf(from, i), field, count);
		VectorOperations::Copy(field, FieldOf(to, i), count, 0, 0);
	}
	CopyNulls(from, to, count);
	if (to.GetType().id() == LogicalTypeId::UNION &&
	    UnionVector::CheckUnionValidity(to, count) != UnionInvalidReason::VALID) {
		throw ConversionException("A value's tag does not name its one member of %s", to.GetType().ToString());
	}
}

static void RecastElements(Vector &from, Vector &to, idx_t count) {
	Flatten(from, count);
	auto size = ListVector::GetListSize(from);
	auto elements = NewVector(ListType::GetChildType(to.GetType()), size);
	Recast(ElementsOf(from), elements, size);
	ListVector::Append(to, elements, size);
	std::copy_n(FlatVector::GetData<list_entry_t>(from), count, Writable<list_entry_t>(to));
	CopyNulls(from, to, count);
}

void Recast(Vector &from, Vector &to, idx_t count) {
	auto &source = from.GetType();
	auto &target = to.GetType();
	if (source == target) {
		to.Reference(from);
	} else if (source.id() == LogicalTypeId::ARRAY) {
		auto list = NewVector(LogicalType::LIST(ArrayType::GetChildType(source)), count);
		VectorOperations::DefaultCast(from, list, count);
		Recast(list, to, count);
	} else if (target.id() == LogicalTypeId::ARRAY) {
		auto list = NewVector(LogicalType::LIST(ArrayType::GetChildType(target)), count);
		Recast(from, list, count);
		VectorOperations::DefaultCast(list, to, count);
	} else if (target.InternalType() == PhysicalType::STRUCT) {
		RecastFields(from, to, count);
	} else if (target.InternalType() == PhysicalType::LIST) {
		RecastElements(from, to, count);
	} else {
		VectorOperations::DefaultCast(from, to, count);
	}
}

} // namespace ducklake
