//! Which reads were made, and how each ended.

use arcstr::ArcStr;

use crate::model::{Failure, Kind, Map, Record};

/// How much of each object a read takes in. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Detail {
    Metadata,
    Whole,
    /// Whole, and searched for the names of `unused` candidates.
    Searched,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scope {
    All,
    Namespace(ArcStr),
    /// A namespace, which is empty for a cluster-scoped kind, and a name.
    Object(ArcStr, ArcStr),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Read {
    pub kind: Kind,
    pub scope: Scope,
    pub detail: Detail,
}

impl Read {
    pub fn of(record: &Record, detail: Detail) -> Self {
        Self { kind: record.kind, scope: Scope::Object(record.namespace.clone(), record.name().into()), detail }
    }
}

impl Scope {
    /// The namespace that it lies in, or, for a Namespace, names.
    pub fn home(&self) -> Option<&ArcStr> {
        match self {
            Self::All => None,
            Self::Object(namespace, name) if namespace.is_empty() => Some(name),
            Self::Namespace(namespace) | Self::Object(namespace, _) => Some(namespace),
        }
    }
}

#[derive(Default)]
pub struct Coverage(Map<(Kind, Scope), Attempts>);

#[derive(Default)]
struct Attempts {
    best: Option<Detail>,
    failure: Option<Failure>,
}

impl Coverage {
    pub fn record(&mut self, read: &Read, result: Result<(), Failure>) {
        let attempts = self.0.entry((read.kind, read.scope.clone())).or_default();
        match result {
            Ok(()) => attempts.best = attempts.best.max(Some(read.detail)),
            Err(failure) => attempts.failure = Some(failure),
        }
    }

    /// How a read of exactly this scope ended, or `None` if it is yet to be made.
    pub fn of(&self, kind: Kind, scope: &Scope, detail: Detail) -> Option<Result<(), &Failure>> {
        let attempts = self.0.get(&(kind, scope.clone()))?;
        if attempts.best >= Some(detail) { Some(Ok(())) } else { attempts.failure.as_ref().map(Err) }
    }

    /// Whether the kind was seen whole in this scope, or in all.
    pub fn saw(&self, kind: Kind, scope: &Scope) -> bool {
        [&Scope::All, scope].iter().any(|scope| self.of(kind, scope, Detail::Metadata) == Some(Ok(())))
    }

    pub fn failures(&self) -> impl Iterator<Item = (Kind, &Scope, &Failure)> {
        self.0.iter().filter_map(|((kind, scope), attempts)| Some((*kind, scope, attempts.failure.as_ref()?)))
    }
}
