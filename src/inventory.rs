//! Takes objects in, and keeps compact records of them and of which kinds were seen whole.

mod adjacency;
mod catalog;
mod coverage;
pub mod documents;
mod graph;
mod intake;
mod json_items;
mod mentions;
mod snapshot;

use std::{hash::BuildHasher, ops::Range};

use hashbrown::HashTable;

pub use adjacency::Adjacency;
pub use catalog::Catalog;
pub use coverage::{Coverage, Detail, Read, Scope};
pub use graph::{Graph, Link, Presence};
pub use intake::Intake;
pub use json_items::{JsonItems, Piece};
pub use mentions::Mentions;
pub use snapshot::Snapshot;

use crate::{
    model::{Kind, Record, Selection, Uid},
    policy::{Method, Policy},
};

/// A record's place in a sealed inventory. Ids follow namespace, kind and name, whatever order objects came in.
pub type Id = u32;

#[derive(Default)]
pub struct Inventory {
    pub catalog: Catalog,
    pub coverage: Coverage,
    pub mentions: Mentions,
    /// It was read from files, which may hold any part of a cluster.
    pub is_snapshot: bool,
    /// What its reader has to tell the user.
    pub notes: Vec<String>,
    records: Vec<Record>,
    by_uid: HashTable<Id>,
    hasher: foldhash::fast::RandomState,
}

impl Inventory {
    pub fn new(catalog: Catalog) -> Self {
        Self { catalog, ..Self::default() }
    }

    /// Adds a record, or replaces an earlier one of the same uid unless that one says more.
    pub fn add(&mut self, record: Record) {
        let Some(id) = self.find(&record.uid) else {
            self.records.push(record);
            return self.index(self.len() - 1);
        };
        let known = &mut self.records[id as usize];
        // Some APIs show one object under two kinds.
        let precedence = |record: &Record| (record.kind.group().len(), record.kind, !record.facts.whole);
        if precedence(&record) <= precedence(known) {
            *known = record;
        }
    }

    /// Puts the records in order. Ids from before this call mean nothing after it.
    pub fn seal(&mut self) {
        fn key(record: &Record) -> (&str, &str, &str, Kind, &Uid) {
            (&record.namespace, record.kind.name(), record.name(), record.kind, &record.uid)
        }
        if !self.records.is_sorted_by(|a, b| key(a) <= key(b)) {
            // Lists arrive as sorted runs, but a merge sort would need half as much memory again.
            self.records.sort_unstable_by(|a, b| {
                let shelf = a.namespace.cmp(&b.namespace).then_with(|| a.kind.name().cmp(b.kind.name()));
                shelf.then_with(|| key(a).cmp(&key(b)))
            });
            self.by_uid.clear();
            self.ids().for_each(|id| self.index(id));
        }
    }

    /// Starts to look for the names of what `unused` rules select. False if they select nothing.
    pub fn seek_mentions(&mut self, policy: &Policy) -> bool {
        let is_unused = |selection: &Selection| matches!(policy.rule(selection.rule).method(), Method::Unused(_));
        for record in self.records.iter().filter(|record| record.facts.selections.iter().any(is_unused)) {
            self.mentions.seek(record);
        }
        !self.mentions.is_empty()
    }

    fn index(&mut self, id: Id) {
        let hash = |id: &Id| self.hasher.hash_one(&self.records[*id as usize].uid);
        self.by_uid.insert_unique(hash(&id), id, hash);
    }

    pub fn find(&self, uid: &Uid) -> Option<Id> {
        self.by_uid.find(self.hasher.hash_one(uid), |id| self[*id].uid == *uid).copied()
    }

    pub fn len(&self) -> Id {
        self.records.len() as Id
    }

    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    pub fn ids(&self) -> Range<Id> {
        0..self.len()
    }

    pub fn in_namespace(&self, namespace: &str) -> Range<Id> {
        self.range(|record| record.namespace.as_str().cmp(namespace))
    }

    /// The objects of any group whose kind has this name.
    pub fn on_shelf(&self, namespace: &str, kind: &str) -> Range<Id> {
        self.range(|record| (record.namespace.as_str(), record.kind.name()).cmp(&(namespace, kind)))
    }

    /// The same, with this name. A name that ends in `-` is a prefix.
    pub fn named(&self, namespace: &str, kind: &str, name: &str) -> Range<Id> {
        self.range(|record| {
            let own = if name.ends_with('-') && record.name().starts_with(name) { name } else { record.name() };
            (record.namespace.as_str(), record.kind.name(), own).cmp(&(namespace, kind, name))
        })
    }

    pub fn get(&self, kind: Kind, namespace: &str, name: &str) -> Option<Id> {
        self.named(namespace, kind.name(), name).find(|id| self[*id].kind == kind && self[*id].name() == name)
    }

    pub fn namespace(&self, name: &str) -> Option<Id> {
        self.get(Kind::namespace(), "", name)
    }

    fn range(&self, compare: impl Fn(&Record) -> std::cmp::Ordering) -> Range<Id> {
        let start = self.records.partition_point(|record| compare(record).is_lt());
        let length = self.records[start..].partition_point(|record| compare(record).is_eq());
        start as Id..(start + length) as Id
    }
}

impl std::ops::Index<Id> for Inventory {
    type Output = Record;

    fn index(&self, id: Id) -> &Record {
        &self.records[id as usize]
    }
}
