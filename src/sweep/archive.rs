//! Archives: gzip-compressed JSON lines, one an object, on disk before that object's DELETE is sent.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use flate2::{Compression, read::MultiGzDecoder, write::GzEncoder};
use serde::Deserialize;
use serde_json::{json, value::RawValue};

use crate::{
    inventory::documents::InputError,
    model::{Facts, Json, Map, Object, Progress, text::MAX_OBJECT_BYTES, time},
    plan::{Plan, StepId},
};

const VERSION: u64 = 1;
const SUFFIX: &str = ".jsonl.gz";

/// Each batch is a gzip member of its own, so a file is whole after every commit.
pub struct Archive {
    directory: PathBuf,
    /// It is made with the first object, so a run that deletes nothing leaves no file.
    file: Option<File>,
    committed_bytes: u64,
    batch: io::Result<Option<GzEncoder<File>>>,
    /// The resourceVersion of each object, in the open batch and on disk.
    written: Map<StepId, Box<str>>,
    committed: Map<StepId, Box<str>>,
}

impl Archive {
    pub fn new(directory: &Path) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
        Ok(Self {
            directory: directory.into(),
            file: None,
            committed_bytes: 0,
            batch: Ok(None),
            written: Map::default(),
            committed: Map::default(),
        })
    }

    /// `facts` are those of the whole object, which the planner may not have read. A failure shows at the commit.
    pub(super) fn add(&mut self, plan: &Plan, step: StepId, object: &Object, facts: &Facts) {
        let version = &*object.metadata.resource_version;
        let is_known =
            self.holds(step, version) || self.written.get(&step).is_some_and(|written| **written == *version);
        let Some(json) = object.whole.raw().filter(|_| !is_known && self.batch.is_ok()) else { return };
        let id = plan.units[step].id;
        let rule = plan.decision(id).map(|decision| &plan.graph.policy.rule(decision.rule).name);
        let finished = facts.run.as_ref().is_some_and(|run| run.progress != Progress::Unfinished);
        let head =
            json!({"version": VERSION, "rule": rule, "archivedAt": time::format(plan.now), "finished": finished})
                .to_string();
        // The items of a built-in kind's list do not say what they are.
        let kind = match object.whole.at("kind").exists() {
            true => String::new(),
            false => format!(
                "\"apiVersion\":{},\"kind\":{},",
                json!(object.kind.api_version(object.version)),
                json!(object.kind.name())
            ),
        };
        let line = format!("{},\"object\":{{{kind}{}}}\n", &head[..head.len() - 1], json.trim()[1..].replace('\n', ""));
        match self.write(line.as_bytes()) {
            Ok(()) => _ = self.written.insert(step, version.into()),
            Err(error) => self.batch = Err(error),
        }
    }

    fn write(&mut self, line: &[u8]) -> io::Result<()> {
        if let Ok(Some(batch)) = &mut self.batch {
            return batch.write_all(line);
        }
        let mut file = match &self.file {
            Some(file) => file.try_clone()?,
            None => {
                let name = format!(
                    "gleaner-{}-{:08x}{SUFFIX}",
                    chrono::Utc::now().format("%Y%m%dT%H%M%SZ"),
                    fastrand::u32(..)
                );
                let file = File::options().write(true).create_new(true).mode(0o600).open(self.directory.join(name))?;
                File::open(&self.directory)?.sync_all()?;
                self.file.insert(file).try_clone()?
            }
        };
        file.set_len(self.committed_bytes)?;
        file.seek(SeekFrom::Start(self.committed_bytes))?;
        self.batch = Ok(Some(GzEncoder::new(file, Compression::fast())));
        self.write(line)
    }

    /// Makes the batch durable, or takes all of it back.
    pub(super) fn commit(&mut self) -> io::Result<()> {
        let written = std::mem::take(&mut self.written);
        let length = std::mem::replace(&mut self.batch, Ok(None)).and_then(|batch| {
            let Some(mut file) = batch.map(GzEncoder::finish).transpose()? else { return Ok(self.committed_bytes) };
            file.sync_all()?;
            file.stream_position()
        });
        self.committed_bytes =
            length.inspect_err(|_| self.file.iter().for_each(|file| _ = file.set_len(self.committed_bytes)))?;
        self.committed.extend(written);
        Ok(())
    }

    pub(super) fn holds(&self, step: StepId, resource_version: &str) -> bool {
        self.committed.get(&step).is_some_and(|committed| **committed == *resource_version)
    }
}

/// One line of an archive.
#[derive(Deserialize)]
pub struct Entry {
    #[serde(default)]
    pub rule: String,
    /// It was a run that had finished.
    #[serde(default)]
    pub finished: bool,
    pub object: Box<RawValue>,
}

/// Calls `visit` with each entry of a file, or of a directory's archives, oldest first. Returns notes.
pub fn read(path: &Path, mut visit: impl FnMut(Entry) -> Result<(), String>) -> Result<Vec<String>, InputError> {
    let unreadable = |path: &Path, error| InputError::unreadable(&path.display().to_string(), &error);
    let mut files = vec![path.to_owned()];
    if path.is_dir() {
        let entries = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        files = entries.map_err(|error| unreadable(path, error))?;
        files.retain(|file| file.to_string_lossy().ends_with(SUFFIX));
        files.sort();
    }
    if files.is_empty() {
        return Err(InputError(format!("{}: there is no archive (*{SUFFIX}) in it", path.display())));
    }
    let mut notes = Vec::new();
    for path in files {
        let name = path.display().to_string();
        let file = File::open(&path).map_err(|error| unreadable(&path, error))?;
        if !read_entries(&name, file, &mut visit)? {
            notes
                .push(format!("{name} ends early, as it does when a run is killed; what it holds up to there is used"));
        }
    }
    Ok(notes)
}

/// False if the file is cut short. Nothing in an unfinished batch was deleted.
pub fn read_entries(
    name: &str,
    file: impl Read,
    mut visit: impl FnMut(Entry) -> Result<(), String>,
) -> Result<bool, InputError> {
    let mut lines = BufReader::new(MultiGzDecoder::new(file));
    for number in 1.. {
        let mut line = String::new();
        match lines.by_ref().take(MAX_OBJECT_BYTES as u64).read_line(&mut line) {
            Ok(0) => break,
            Ok(_) if line.trim().is_empty() => continue,
            Ok(_) => {}
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(false),
            Err(error) => {
                return Err(InputError::at(
                    name,
                    number,
                    format!("this is not an archive of gzip-compressed JSON lines: {error}"),
                ));
            }
        }
        if Json::new(&line).at("version").text().parse() != Ok(VERSION) {
            return Err(InputError::at(
                name,
                number,
                format!("this is not an entry of version {VERSION}, which is what this gleaner reads"),
            ));
        }
        let entry = serde_json::from_str(&line).map_err(|error| InputError::json(name, number, &error))?;
        visit(entry).map_err(|cause| InputError::at(name, number, cause))?;
    }
    Ok(true)
}
