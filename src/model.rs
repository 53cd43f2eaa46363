//! The shared words: an object's identity, the facts about it, times and durations.

mod facts;
mod failure;
mod identity;
mod json;
mod object;
mod record;
pub mod text;
pub mod time;

pub use facts::*;
pub use failure::{Failure, Fault};
pub use identity::{Kind, Resource, Uid};
pub use json::Json;
pub use object::{Metadata, Object, OwnerReference, Pairs, Str};
pub use record::{Owner, Record};

/// Hash maps with a fast hasher: the planner's inner loops are mostly look-ups.
pub type Map<K, V> = foldhash::HashMap<K, V>;
pub type Set<T> = foldhash::HashSet<T>;
