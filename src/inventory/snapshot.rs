//! Fills an inventory from files of `kubectl get -o json` or `-o yaml` output.

use std::{
    fs::File,
    io::{self, Seek},
    os::fd::AsFd,
    path::{Path, PathBuf},
};

use super::{
    Intake, Inventory, Piece,
    documents::{self, InputError},
};
use crate::{
    model::{Json, Kind, Object, Record, Uid, text, time::Time},
    policy::{KindPattern, Method, Policy},
};

pub struct Snapshot<'p> {
    intake: Intake<'p>,
    inventory: Inventory,
    without_uid: usize,
}

impl Snapshot<'_> {
    /// `-` is standard input.
    pub fn read(paths: &[PathBuf], policy: &Policy, now: Time) -> Result<Inventory, InputError> {
        let searches = policy.rules.iter().any(|rule| matches!(rule.method(), Method::Unused(_)));
        let inventory = Inventory { is_snapshot: true, ..Inventory::default() };
        let mut snapshot = Snapshot { intake: Intake::new(policy, now), inventory, without_uid: 0 };
        let mut files = Vec::new();
        for path in paths {
            let name = if path == Path::new("-") { "standard input".into() } else { path.display().to_string() };
            let file = open(path, searches).map_err(|error| InputError::unreadable(&name, &error))?;
            each_object(&name, &file, |object| snapshot.take(object))?;
            files.push((name, file));
        }
        let Snapshot { mut inventory, without_uid, .. } = snapshot;
        if without_uid > 0 {
            let message = format!("{} had no metadata.uid", text::count(without_uid, "object"));
            if inventory.ids().all(|id| inventory[id].kind == Kind::namespace()) {
                let cause = format!(
                    "{message}: a snapshot is what `kubectl get -o yaml` prints, not the manifests that were applied"
                );
                return Err(InputError::at(&files[0].0, 1, cause));
            }
            inventory.notes.push(format!("{message}; they were left out"));
        }
        inventory.seal();
        if inventory.seek_mentions(policy) {
            for (name, mut file) in files {
                file.rewind().map_err(|error| InputError::unreadable(&name, &error))?;
                each_object(&name, &file, |object| {
                    inventory.mentions.search(object);
                    Ok(())
                })?;
            }
        }
        Ok(inventory)
    }

    fn take(&mut self, object: &Object) -> Result<(), String> {
        if object.name().is_empty() {
            return Err(format!("this {} has no metadata.name", object.kind.name()));
        }
        let has_uid = !object.metadata.uid.is_empty();
        if !has_uid && object.kind != Kind::namespace() {
            self.without_uid += 1;
            return Ok(());
        }
        let namespaced = !object.namespace().is_empty();
        let resources = &mut self.inventory.catalog.resources;
        let resource = resources
            .entry(object.kind)
            .or_insert_with(|| KindPattern::guess_resource(object.kind, object.version, namespaced));
        if resource.namespaced != namespaced {
            return Err(format!(
                "some objects of kind {} have a metadata.namespace and some do not",
                object.kind.name()
            ));
        }
        if !resource.versions.iter().any(|version| version == object.version) {
            resource.versions.push(object.version.into());
        }
        let mut record = self.intake.record(object, resource);
        if !has_uid {
            // Its marks still protect what is in it.
            record.uid = Uid::new(&record.title());
        }
        match self.inventory.find(&record.uid).map(|id| &self.inventory[id]) {
            Some(known) if known.kind == record.kind && !supersedes(&record, known)? => {}
            _ => self.inventory.add(record),
        }
        Ok(())
    }
}

/// Of two copies of an object, the later one counts.
fn supersedes(record: &Record, known: &Record) -> Result<bool, String> {
    let [version, known_version] = [record, known].map(|copy| copy.resource_version().parse::<u64>().ok());
    if record.title() != known.title() {
        Err(format!("{} has the same uid as {}", record.title(), known.title()))
    } else if version.is_some() && known_version.is_some() && version != known_version {
        Ok(version > known_version)
    } else if record == known || record.facts.version != known.facts.version {
        Ok(record.facts.version > known.facts.version)
    } else {
        Err(format!("{} is there twice, and the copies differ: remove one", record.title()))
    }
}

/// A pipe that must be read twice is first copied to a private file that has no name.
fn open(path: &Path, twice: bool) -> io::Result<File> {
    let mut file =
        if path == Path::new("-") { io::stdin().as_fd().try_clone_to_owned()?.into() } else { File::open(path)? };
    if !twice || file.metadata()?.is_file() {
        return Ok(file);
    }
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut file, &mut copy)?;
    copy.rewind()?;
    Ok(copy)
}

fn each_object(
    name: &str,
    file: &File,
    mut visit: impl FnMut(&Object) -> Result<(), String>,
) -> Result<(), InputError> {
    // The items of a typed list may carry no kind, and the list may give its own only after them.
    let mut item_type: Option<(String, String)> = None;
    let mut untyped = Vec::new();
    let mut is_empty = true;
    let mut parse = |json: &str, line, item_type: &Option<(String, String)>| {
        let identify = |api_version: &str, kind: &str| {
            let inherited = item_type.as_ref().map(|(api_version, kind)| (&**api_version, &**kind));
            let (api_version, kind) =
                Some((api_version, kind)).filter(|_| !api_version.is_empty() && !kind.is_empty()).or(inherited)?;
            let (kind, version) = Kind::with_version(api_version, kind);
            Some((kind, version.to_owned()))
        };
        let visited =
            Object::parse(json, identify, &mut visit).map_err(|error| InputError::json(name, line, &error))?;
        visited.transpose().map(|visited| visited.is_some()).map_err(|cause| InputError::at(name, line, cause))
    };
    let no_kind = |line| InputError::at(name, line, "this has no apiVersion or kind, so it is not a Kubernetes object");
    documents::read(name, file, |piece, line| {
        is_empty = false;
        match piece {
            Piece::ListStart(head) => item_type = type_of_items(head),
            Piece::Item(json) if !parse(json, line, &item_type)? => untyped.push((json.to_owned(), line)),
            Piece::Single(json) if !parse(json, line, &None)? => return Err(no_kind(line)),
            Piece::Item(_) | Piece::Single(_) => {}
            Piece::ListEnd(envelope) => {
                serde_json::from_str::<serde::de::IgnoredAny>(envelope)
                    .map_err(|error| InputError::json(name, line, &error))?;
                if !Json::new(envelope).at("metadata.continue").text().is_empty() {
                    return Err(InputError::at(
                        name,
                        line,
                        "this is one page of a longer list, so owners may be missing from it",
                    ));
                }
                item_type = None;
                for (json, line) in untyped.drain(..) {
                    if !parse(&json, line, &type_of_items(envelope))? {
                        return Err(no_kind(line));
                    }
                }
            }
        }
        Ok(())
    })?;
    if is_empty { Err(InputError::at(name, 1, "it is empty: did the command that wrote it fail?")) } else { Ok(()) }
}

fn type_of_items(list: &str) -> Option<(String, String)> {
    let [api_version, kind] = Json::new(list).fields(["apiVersion", "kind"]).map(|field| field.text());
    let kind = kind.strip_suffix("List").filter(|kind| !kind.is_empty() && !api_version.is_empty())?;
    Some((api_version.to_string(), kind.into()))
}
