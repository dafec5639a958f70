//! The jobs of a merge, rewrite or flush, each of which copies some parts to a writer.

use lake::Result;
use lake::write::{Rewrite, RowCopier};

use super::Writer;
use crate::bridge::ffi::{self, Engine};
use crate::bridge::{Outcome, from_engine, from_rewrite, guard};
use crate::scan::PartRead;

pub struct Jobs<'a>(pub &'a [Rewrite]);

impl Jobs<'_> {
    pub fn job_count(&self) -> usize {
        self.0.len()
    }

    pub fn job_writer(&self, job: usize) -> Outcome<Box<Writer>> {
        guard(|| Ok(Box::new(Writer(self.0[job].writer.clone()))))
    }

    pub fn job_runs(&self, job: usize) -> Outcome<Vec<usize>> {
        guard(|| Ok(self.0[job].run_ends()))
    }

    pub fn job_part(&self, job: usize, part: usize) -> Outcome<Box<PartRead>> {
        guard(|| {
            let Rewrite { parts, writer } = &self.0[job];
            let (part, selection) = parts[part].clone();
            let table = writer.source.as_ref().unwrap_or(&writer.table).clone();
            let read = lake::scan::PartRead {
                table,
                part,
                selection,
                index: 0,
            };
            Ok(PartRead::for_writer(read, writer.clone()))
        })
    }
}

impl RowCopier for Engine {
    fn rewrite(&self, jobs: &[Rewrite]) -> Result<()> {
        let outcome = ffi::RunJobs(self, &Jobs(jobs));
        if jobs.iter().all(|job| job.writer.rules_for_copies().computed.is_empty()) {
            return from_engine(outcome);
        }
        from_rewrite(outcome)
    }
}
