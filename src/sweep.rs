//! Carries a plan out: check again, archive, delete, wait. And the way back, from an archive.

pub mod archive;
mod check;
mod ledger;
mod rehearsal;
pub mod restore;
mod schedule;

pub use ledger::{Ledger, Outcome};
pub use rehearsal::{needed_permissions, rehearse};
pub use schedule::{Settings, sweep};
