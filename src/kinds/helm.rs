//! Helm: release records, and the marks on what a release installed. The payload of a record is never read.

use super::{Ecosystem, Profile, RunSource, flux};
use crate::model::{Claim, Facts, Manager, ManagerName, Mark, Object, Progress, Role, Run, text, time::Time};

const RELEASE_NAME: &str = "meta.helm.sh/release-name";
const RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";

static RELEASE: Role = Role {
    tool: "helm",
    noun: "Helm release",
    kinds: &["Secret", "ConfigMap"],
    reapplies: false,
    has_parts: false,
    evidence: "the annotations meta.helm.sh/release-name and /release-namespace",
    selects: |manager| {
        let is = |key, value| format!("object.metadata.?annotations[?'{key}'].orValue('') == '{value}'");
        format!("where: {} && {}", is(RELEASE_NAME, &manager.name), is(RELEASE_NAMESPACE, &manager.namespace))
    },
};

const fn storage(kind: &'static str) -> Profile {
    Profile {
        read: read_record,
        run: Some(RunSource::Labels),
        hint: Some("pass --history-max to helm upgrade, or set spec.maxHistory on the HelmRelease"),
        ..Profile::of(kind)
    }
}

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    profiles: &[storage("Secret"), storage("ConfigMap")],
    roles: &[&RELEASE],
    guards_as: Some("helm"),
    read_metadata,
    ..Ecosystem::PLAIN
};

fn read_metadata(object: &Object, facts: &mut Facts) {
    // Uninstalling spares an object whatever the value is.
    if object.annotation("helm.sh/resource-policy").is_some() {
        facts.marks.push(Mark {
            tool: "helm",
            text: "helm.sh/resource-policy: keep",
            label: false,
            spared_by: &["HelmRelease", "Application"],
            still_applied: true,
            defers: false,
        });
    }
    // Flux may store a release in another namespace, so its HelmRelease speaks for it.
    let by_flux = facts.claims.iter().any(|claim| *claim.manager.role == flux::HELM_RELEASE);
    let names = [RELEASE_NAMESPACE, RELEASE_NAME].map(|key| object.annotation(key).filter(|name| text::is_name(name)));
    if let [Some(namespace), Some(name)] = names
        && object.label("app.kubernetes.io/managed-by") == Some("Helm")
        && !by_flux
    {
        let manager = ManagerName { role: &RELEASE, namespace: namespace.into(), name: name.into() };
        facts.claims.push(Claim { manager, maybe_remote: false });
    }
}

fn read_record(object: &Object, facts: &mut Facts) -> Option<Time> {
    object.label("owner").filter(|owner| *owner == "helm")?;
    let release = object.label("name")?;
    let name = ManagerName { role: &RELEASE, namespace: object.namespace().into(), name: release.into() };
    facts.manager = Some(Box::new(Manager::new(name)));
    let revision = object.label("version").and_then(|number| number.parse().ok());
    let revision = revision.filter(|number| object.name() == format!("sh.helm.release.v1.{release}.v{number}"));
    let status = object.label("status");
    let progress = match status.filter(|_| revision.is_some()) {
        Some("deployed" | "superseded" | "uninstalled") => Progress::Succeeded,
        Some("failed") => Progress::Failed,
        _ => Progress::Unfinished,
    };
    facts.pinned = (status == Some("deployed")).then_some("it is the deployed revision");
    facts.run = Some(Run { progress, series: arcstr::format!("release {release}"), revision });
    object.label("modifiedAt")?.parse().ok()
}
