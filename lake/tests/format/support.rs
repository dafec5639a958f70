use lake::spec::{Column, ColumnId, Type};
use proptest::test_runner::{Config, RngSeed};

pub fn seeded() -> Config {
    Config {
        cases: 512,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

pub fn ty(name: &str) -> Type {
    Type::parse(name).unwrap()
}

pub fn column(id: i64, name: &str, type_name: &str) -> Column {
    Column::new(ColumnId(id), name, ty(type_name))
}

pub fn nested(id: i64, name: &str, type_name: &str, children: Vec<Column>) -> Column {
    Column {
        children,
        ..column(id, name, type_name)
    }
}

pub fn promoted(from: &str, to: &str) -> Column {
    Column {
        former_types: vec![ty(from)],
        ..column(1, "c", to)
    }
}

pub fn text(text: &str) -> Option<String> {
    Some(text.to_owned())
}
