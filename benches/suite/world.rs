//! Puts a population of objects into a cluster or a snapshot file, and counts its garbage.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;

use crate::support::{Cluster, Fixture, Value, crds, json};

const SEEDERS: usize = 24;

/// Objects that scenarios run on. Its garbage is the same under every policy that is used on it.
pub struct Population {
    pub fill: fn(&World),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Json,
    Yaml,
}

#[derive(Default)]
pub struct Census {
    pub objects: usize,
    pub garbage: usize,
    /// The API paths of the garbage; none for a snapshot.
    pub garbage_paths: Vec<String>,
}

enum Target<'a> {
    Cluster(&'a Cluster),
    /// A cluster that has lost its garbage, and still holds the rest.
    Swept(&'a Cluster),
    Snapshot(Mutex<BufWriter<File>>, Format),
}

pub struct World<'a> {
    target: Target<'a>,
    scale: f64,
    census: Mutex<Census>,
}

impl Population {
    pub fn seed(&self, cluster: &Cluster, scale: f64) -> Census {
        self.put(Target::Cluster(cluster), scale)
    }

    /// Makes the garbage again, after it was deleted.
    pub fn reseed(&self, cluster: &Cluster, scale: f64) -> Census {
        self.put(Target::Swept(cluster), scale)
    }

    /// Writes one `List`, with its keys in kubectl's order.
    pub fn write(&self, path: &Path, format: Format, scale: f64) -> Result<Census> {
        let (head, tail) = match format {
            Format::Json => (r#"{"apiVersion":"v1","items":["#, r#"],"kind":"List"}"#),
            Format::Yaml => ("apiVersion: v1\nitems:", "kind: List"),
        };
        let mut file = File::create(path)?;
        writeln!(file, "{head}")?;
        let items = BufWriter::with_capacity(1 << 20, file.try_clone()?);
        let census = self.put(Target::Snapshot(Mutex::new(items), format), scale);
        writeln!(file, "{tail}")?;
        Ok(census)
    }

    fn put(&self, target: Target, scale: f64) -> Census {
        let world = World { target, scale, census: Mutex::default() };
        (self.fill)(&world);
        world.census.into_inner().unwrap()
    }
}

impl World<'_> {
    pub fn scaled(&self, count: usize) -> usize {
        ((count as f64 * self.scale).round() as usize).max(1)
    }

    /// Calls `fill` with each number below `count`, many at once on a cluster.
    pub fn each(&self, count: usize, fill: impl Fn(usize) + Sync) {
        if matches!(self.target, Target::Snapshot(..)) {
            return (0..count).for_each(fill);
        }
        let next = AtomicUsize::new(0);
        let take = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&number| number < count);
        std::thread::scope(|scope| {
            for _ in 0..SEEDERS {
                scope.spawn(|| std::iter::from_fn(take).for_each(&fill));
            }
        });
    }

    /// Adds an object that must stay, and returns it as stored.
    pub fn add(&self, object: Value) -> Value {
        self.add_as(object, false)
    }

    pub fn add_garbage(&self, object: Value) -> Value {
        self.add_as(object, true)
    }

    pub fn add_as(&self, object: Value, is_garbage: bool) -> Value {
        let serial = {
            let mut census = self.census.lock().unwrap();
            census.objects += 1;
            census.garbage += usize::from(is_garbage);
            census.objects
        };
        match &self.target {
            Target::Snapshot(file, format) => append(&mut *file.lock().unwrap(), *format, object, serial).unwrap(),
            Target::Cluster(cluster) | Target::Swept(cluster) if is_garbage => {
                let path = cluster.object_path(&object);
                self.census.lock().unwrap().garbage_paths.push(path);
                cluster.create(object)
            }
            Target::Cluster(cluster) => cluster.create(object),
            Target::Swept(cluster) => cluster.get(&object).expect("only garbage was deleted"),
        }
    }

    /// Adds a CRD, and waits until its objects can be made.
    pub fn define(&self, crd: Value) {
        let crd = self.add(crd);
        if let Target::Cluster(cluster) = self.target {
            crds::await_served(cluster, &crd);
        }
    }
}

/// Writes an object with what the API server would have added.
fn append(file: &mut impl Write, format: Format, object: Value, serial: usize) -> Result<Value> {
    let random = fastrand::Rng::with_seed(serial as u64).u32(..);
    let mut object = object.merge(json!({"metadata": {
        "uid": format!("{random:08x}-0000-4000-8000-{serial:012x}"),
        "resourceVersion": serial.to_string(),
        "generation": 1,
        "creationTimestamp": "2024-01-01T00:00:00Z",
    }}));
    object.sort_all_objects();
    match format {
        Format::Json => {
            file.write_all(if serial == 1 { b"" } else { b",\n" })?;
            serde_json::to_writer(file, &object)?;
        }
        Format::Yaml => file.write_all(serde_saphyr::to_string(&[&object])?.as_bytes())?,
    }
    Ok(object)
}
