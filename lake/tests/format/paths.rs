use lake::footer::hive_value;
use lake::spec::StoredPath;
use lake::spec::paths::{canonical, directory_for, partition_directory};
use proptest::prelude::*;

use crate::support::{seeded, text};

#[test]
fn only_plain_short_names_become_directories() {
    assert_eq!(directory_for("a_B-1", "id"), "a_B-1/");
    for name in ["", "..", "a b", "é", &"a".repeat(256)] {
        assert_eq!(directory_for(name, "id"), "id/");
    }
}

#[test]
fn partition_directories_escape_keys_values_and_sentinels() {
    let keys = [
        ("../k", text("a/b c")),
        ("n", None),
        ("t", text("__HIVE_DEFAULT_PARTITION__")),
        ("u", text("null")),
    ];
    assert_eq!(
        partition_directory(&keys.map(|(key, value)| (key.to_owned(), value))),
        "..%2Fk=a%2Fb%20c/n=__HIVE_DEFAULT_PARTITION__/t=%5F_HIVE_DEFAULT_PARTITION__/u=%6Eull/"
    );
}

#[test]
fn folders_are_read_as_duckdb_reads_them() {
    let path = "s3://b/a=1/a=2/b=NULL/c=/d=x=y/e=1+2%20%zz/f=1.parquet";
    let values = ["a", "b", "c", "d", "e", "f"].map(|key| hive_value(path, key));
    assert_eq!(
        values,
        [
            Some(text("1")),
            Some(None),
            Some(text("")),
            None,
            Some(text("1+2 %zz")),
            None
        ]
    );
}

#[test]
fn spellings_of_one_path_have_one_canonical_form() {
    for path in [
        "/w/d/f",
        "d/f",
        "./d//f",
        "../w/d/x/../f",
        "file:///w/d/f",
        "file://localhost/w/d/f",
        "/../w/d/f",
    ] {
        assert_eq!(canonical(path, "/w"), "/w/d/f");
    }
    assert_eq!(canonical("S3://bucket/../a/./b//", "/w"), "s3://bucket/a/b/");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_partition_value_is_read_back_from_its_folder(value in proptest::option::of(r"\PC{0,12}|NULL|[=/%?\\]{1,5}")) {
        let path = partition_directory(&[("k".to_owned(), value.clone())]) + "f";
        prop_assert_eq!(hive_value(&path, "k"), Some(value));
    }

    #[test]
    fn long_partition_folders_fit_and_stay_apart(key in r"\PC{1,300}", value in r"\PC{0,300}") {
        let [one, other] = ["1", "2"].map(|end| partition_directory(&[(key.clone(), Some(value.clone() + end))]));
        prop_assert!(one.len() <= 256 && one.matches(['/', '=']).count() == 2 && one != other);
    }

    #[test]
    fn relative_and_canonical_forms_are_stable(base in "[a./]{0,4}", path in "(s3://|file:/)?[a./é]{0,10}") {
        prop_assert_eq!(&StoredPath::under(&base, &path).resolve(&base), &path);
        let once = canonical(&path, "/w");
        prop_assert_eq!(canonical(&once, "/other"), once);
    }
}
