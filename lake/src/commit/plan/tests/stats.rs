use super::*;

fn inserting(stats: Vec<(ColumnId, ColumnStats)>) -> Changes {
    let mut changes = Changes::default();
    insert_file(&mut changes, table(), |_, of_file| *of_file = stats);
    changes
}

fn totals_after(changes: &Changes, facts: Facts<'_>) -> (i64, i64, i64) {
    let totals = plan(changes, facts).unwrap().stats[&T].totals.unwrap();
    (totals.record_count, totals.next_row_id, totals.file_size_bytes)
}

#[test]
fn the_first_insert_creates_the_statistics() {
    let writes = writes(&inserting(stats_of_a(1, 2)), facts());
    assert_eq!(writes.edits, []);
    assert_eq!(writes.rows.table_stats[0].record_count, 10);
    assert_eq!(writes.rows.table_column_stats[0].max_value.as_deref(), Some("2"));
}

#[test]
fn bounds_widen_by_value() {
    let changes = inserting(stats_of_a(9, 100));
    assert_eq!(totals_after(&changes, facts_with_rows()), (110, 110, 5_500));
    let edits = writes(&changes, facts_with_rows()).edits;
    let [_, CatalogEdit::UpdateColumnStats { rows, .. }] = &edits[..] else {
        panic!("{edits:?}")
    };
    let (_, new) = &rows[0];
    assert_eq!(
        (new.min_value.as_deref(), new.max_value.as_deref()),
        (Some("9"), Some("100"))
    );
}

#[test]
fn a_file_without_bounds_makes_the_column_unknown_for_good() {
    let unknown = plan(&inserting(vec![(A, ColumnStats::default())]), facts_with_rows()).unwrap();
    let removal = CatalogEdit::RemoveColumnStats {
        table: T,
        columns: vec![A],
    };
    assert!(unknown.writes.edits.contains(&removal));

    let afterwards = Facts {
        stats: unknown.stats,
        ..facts()
    };
    assert_eq!(
        writes(&inserting(stats_of_a(1, 2)), afterwards).rows.table_column_stats,
        []
    );
}

#[test]
fn dropping_files_lowers_the_totals_but_never_to_the_true_count() {
    let mut changes = Changes::default();
    delete_from(&mut changes, Part::of_file(committed_file(7).into()), |deletion| {
        deletion.is_whole = true
    });
    assert_eq!(totals_after(&changes, facts_with_rows()), (91, 100, 4_500));
    assert_eq!(
        writes(&changes, facts_with_rows()).ended,
        [Ended::DataFiles {
            table: T,
            files: vec![FileId(7)]
        }]
    );

    let mut emptied = facts_with_rows();
    emptied.emptied.insert(T, 0);
    assert_eq!(totals_after(&changes, emptied), (1, 100, 0));
}

#[test]
fn dropping_files_in_1_1_gives_the_true_count_and_takes_the_bounds() {
    let mut changes = Changes::default();
    delete_from(&mut changes, Part::of_file(committed_file(7).into()), |deletion| {
        deletion.is_whole = true
    });
    let outcome = |deleted_inlined_rows: Option<i64>| {
        let facts = Facts {
            version: FormatVersion::V1_1,
            emptied: deleted_inlined_rows.map(|rows| (T, rows)).into_iter().collect(),
            ..facts_with_rows()
        };
        let stats = plan(&changes, facts).unwrap().stats.remove(&T).unwrap();
        let least = stats.columns.get(&A).map(|column| column.min.clone());
        (stats.totals.unwrap().record_count, least)
    };
    assert_eq!(outcome(None), (90, None));
    assert_eq!(outcome(Some(0)), (0, Some(None)));
    assert_eq!(outcome(Some(3)), (3, None));
}

#[test]
fn the_bounds_of_a_float_are_forgotten_when_it_becomes_a_double() {
    let mut before = table();
    before.columns[0].ty = Type::Float32;
    let mut after = table();
    after.columns[0].ty = Type::Float64;
    after.columns[0].former_types = vec![Type::Float32];
    let mut changes = Changes::default();
    record(&mut changes, Some(before), after);
    let plan = plan(&changes, facts()).unwrap();
    assert!(plan.forgot_stats);
    assert_eq!(
        plan.writes.edits,
        [CatalogEdit::RemoveColumnStats {
            table: T,
            columns: vec![A]
        }]
    );
    assert_eq!(plan.writes.snapshot.next_file_id, HEAD.next_file_id + 1);
}
