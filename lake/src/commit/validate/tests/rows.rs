use super::Expected::{Holds, RivalHas};
use super::{EXPIRED, LOG_INCOMPLETE, TABLE, assert_verdicts, logged};
use crate::transaction::{Condition, RivalChange};

const INSERT: &str = "inserted_into_table:1";
const INLINED_INSERT: &str = "inlined_insert:1";
const DELETE: &str = "deleted_from_table:1";
const INLINED_DELETE: &str = "inlined_delete:1";
const FLUSH: &str = "inline_flush:1";
const FLUSH_OF_DELETES: &str = "deleted_from_table:1,inline_flush:1";
const MERGE: &str = "merge_adjacent:1";
const REWRITE: &str = "rewrite_delete:1";
const ELSEWHERE: &str = "inserted_into_table:2,deleted_from_table:2,inlined_delete:2,inline_flush:2,merge_adjacent:2";
const UNKNOWN: &str = "reticulated_table:2";

#[test]
fn each_kind_of_change_is_read_from_its_own_words_in_the_log() {
    let entries = [
        INSERT,
        INLINED_INSERT,
        DELETE,
        INLINED_DELETE,
        FLUSH,
        FLUSH_OF_DELETES,
        MERGE,
        REWRITE,
        ELSEWHERE,
        UNKNOWN,
        EXPIRED,
        "",
    ];
    let no = |change| Condition::NoRivalChange(TABLE, change);
    let compacted = RivalHas("compacted it");
    let rules = [
        (
            no(RivalChange::Insert),
            [INSERT, INLINED_INSERT],
            RivalHas("inserted into it"),
            LOG_INCOMPLETE,
        ),
        (
            no(RivalChange::Flush),
            [FLUSH, FLUSH_OF_DELETES],
            RivalHas("flushed its inlined data"),
            LOG_INCOMPLETE,
        ),
        (Condition::NotCompacted(TABLE), [MERGE, REWRITE], compacted, compacted),
    ];
    for (condition, broken_by, conflict, if_incomplete) in rules {
        assert_verdicts(entries.map(|entry| {
            let expected = match entry {
                UNKNOWN | EXPIRED | "" => if_incomplete,
                _ if broken_by.contains(&entry) => conflict,
                _ => Holds,
            };
            (condition.clone(), logged(&[ELSEWHERE, entry, ELSEWHERE]), expected)
        }));
        assert_verdicts([(condition, logged(&[]), Holds)]);
    }
}
