//! Argo CD: Applications, and the marks on what they sync.

use super::{Ecosystem, Profile};
use crate::model::{Claim, Facts, Json, Manager, ManagerName, Mark, Object, Role, Stage, Target, text, time::Time};

const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";

static APPLICATION: Role = Role {
    tool: "argocd",
    noun: "Application",
    kinds: &["Application.argoproj.io"],
    reapplies: true,
    has_parts: false,
    evidence: "the annotation argocd.argoproj.io/tracking-id",
    selects: |manager| {
        let prefix = if manager.namespace.is_empty() { String::new() } else { format!("{}_", manager.namespace) };
        format!(
            "where: object.metadata.?annotations[?'{TRACKING_ID}'].orValue('').startsWith('{prefix}{}:')",
            manager.name
        )
    },
};

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    profiles: &[Profile { read: read_application, ..Profile::of("Application.argoproj.io") }],
    roles: &[&APPLICATION],
    guards_as: Some("argocd"),
    read_metadata,
    ..Ecosystem::PLAIN
};

fn sync_options<'a>(object: &Object<'a>) -> impl Iterator<Item = &'a str> {
    object.annotation("argocd.argoproj.io/sync-options").unwrap_or_default().split(',').map(str::trim)
}

fn read_metadata(object: &Object, facts: &mut Facts) {
    for option in sync_options(object) {
        let text = match option {
            "Prune=false" => "argocd.argoproj.io/sync-options: Prune=false",
            "Delete=false" => "argocd.argoproj.io/sync-options: Delete=false",
            "Prune=confirm" => "argocd.argoproj.io/sync-options: Prune=confirm",
            "Delete=confirm" => "argocd.argoproj.io/sync-options: Delete=confirm",
            _ => continue,
        };
        let spared_by: &[_] = if option.starts_with("Delete=") { &["Application"] } else { &[] };
        facts.marks.push(Mark { tool: "argocd", text, spared_by, label: false, still_applied: true, defers: false });
    }
    let application = tracked_by(object);
    let number = |key| object.annotation(key).and_then(|text| text.trim().parse::<i32>().ok());
    let wave = number("argocd.argoproj.io/sync-wave");
    if application.is_some() || wave.is_some() {
        let scope = application.or(object.label("app.kubernetes.io/instance")).unwrap_or(object.namespace());
        let last = sync_options(object).any(|option| option == "PruneLast=true");
        let number = if last { i64::MIN } else { wave.or(number("helm.sh/hook-weight")).unwrap_or(0).into() };
        facts.stage = Some(Stage { scope: arcstr::format!("argocd {scope}"), number });
    }
    if let Some(application) = application {
        // Outside Argo CD's own namespace, whose name no mark gives, an Application is `namespace_name`.
        let (namespace, name) = application.split_once('_').unwrap_or(("", application));
        facts.claims.push(Claim {
            manager: ManagerName { role: &APPLICATION, namespace: namespace.into(), name: name.into() },
            // An installation id is set where several Argo CDs share a cluster.
            maybe_remote: object.annotation("argocd.argoproj.io/installation-id").is_some(),
        });
    }
}

/// The id is `application:group/kind:namespace/name`. One that describes another object was copied from it.
fn tracked_by<'a>(object: &Object<'a>) -> Option<&'a str> {
    let (application, rest) = object.annotation(TRACKING_ID)?.split_once(':')?;
    let (kind, place) = rest.split_once(':')?;
    let (namespace, name) = place.split_once('/')?;
    let describes_itself = kind.split_once('/')? == (object.kind.group(), object.kind.name())
        && name == object.name()
        && (object.namespace().is_empty() || namespace == object.namespace());
    (describes_itself && text::is_name(application)).then_some(application)
}

fn read_application(object: &Object, facts: &mut Facts) -> Option<Time> {
    let [resources, sync] = object.status.fields(["resources", "sync"]);
    let (unwanted, wanted): (Vec<_>, Vec<_>) =
        resources.items().partition(|resource| resource.at("requiresPruning").is_true());
    let target = |resource: Json| {
        let [group, kind, namespace, name] =
            resource.fields(["group", "kind", "namespace", "name"]).map(|field| field.text());
        Target::new(&group, &kind, &namespace, &name)
    };
    let [server, cluster] = object.spec.at("destination").fields(["server", "name"]).map(|field| field.text());
    facts.manager = Some(Box::new(Manager {
        name: ManagerName { role: &APPLICATION, namespace: object.namespace().into(), name: object.name().into() },
        declares: wanted.into_iter().map(target).collect(),
        unwanted: unwanted.into_iter().map(target).collect(),
        remote: !(server.is_empty() || server.contains("://kubernetes.default"))
            || !["", "in-cluster"].contains(&&*cluster),
        // An Application can forbid pruning for all of its objects, which then show nothing of it.
        in_sync: resources.exists()
            && sync.at("status").text() != "Unknown"
            && !object.spec.at("syncPolicy.syncOptions").items().any(|option| {
                option
                    .text()
                    .split_once('=')
                    .is_some_and(|(key, value)| matches!(key, "Prune" | "Delete") && value != "true")
            }),
        prunes: object
            .metadata
            .finalizers
            .iter()
            .any(|name| name.starts_with("resources-finalizer.argocd.argoproj.io")),
    }));
    None
}
