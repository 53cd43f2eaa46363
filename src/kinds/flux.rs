//! Flux: Kustomizations and HelmReleases, and the marks on what they apply.

use super::{Ecosystem, Profile, pod_spec};
use crate::model::{Claim, Facts, Json, Manager, ManagerName, Mark, Object, Role, Target, time::Time};

pub const PRUNE: (&str, &str) = ("kustomize.toolkit.fluxcd.io/prune", "disabled");

const KUSTOMIZATION_KIND: &str = "Kustomization.kustomize.toolkit.fluxcd.io";
const HELM_RELEASE_KIND: &str = "HelmRelease.helm.toolkit.fluxcd.io";

static KUSTOMIZATION: Role = Role {
    tool: "flux",
    noun: "Kustomization",
    kinds: &[KUSTOMIZATION_KIND],
    reapplies: true,
    has_parts: false,
    evidence: "the labels kustomize.toolkit.fluxcd.io/name and /namespace",
    selects,
};

pub(super) static HELM_RELEASE: Role = Role {
    tool: "flux",
    noun: "HelmRelease",
    kinds: &[HELM_RELEASE_KIND],
    reapplies: true,
    has_parts: false,
    evidence: "the labels helm.toolkit.fluxcd.io/name and /namespace",
    selects,
};

const fn manager(kind: &'static str) -> Profile {
    Profile {
        read: read_manager,
        uses: &[
            "ConfigMap",
            "Secret",
            "ServiceAccount",
            KUSTOMIZATION_KIND,
            HELM_RELEASE_KIND,
            "*.source.toolkit.fluxcd.io",
        ],
        uses_other_namespaces: true,
        ..Profile::of(kind)
    }
}

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    profiles: &[manager(KUSTOMIZATION_KIND), manager(HELM_RELEASE_KIND)],
    roles: &[&KUSTOMIZATION, &HELM_RELEASE],
    guards_as: Some("flux"),
    read_metadata,
    ..Ecosystem::PLAIN
};

fn label_keys(role: &Role) -> [&'static str; 2] {
    if *role == KUSTOMIZATION {
        ["kustomize.toolkit.fluxcd.io/namespace", "kustomize.toolkit.fluxcd.io/name"]
    } else {
        ["helm.toolkit.fluxcd.io/namespace", "helm.toolkit.fluxcd.io/name"]
    }
}

fn selects(manager: &ManagerName) -> String {
    let [namespace, name] = label_keys(manager.role);
    format!("selector: {name}={},{namespace}={}", manager.name, manager.namespace)
}

fn read_metadata(object: &Object, facts: &mut Facts) {
    for (key, value, text) in [
        (PRUNE.0, PRUNE.1, "kustomize.toolkit.fluxcd.io/prune: disabled"),
        ("kustomize.toolkit.fluxcd.io/reconcile", "disabled", "kustomize.toolkit.fluxcd.io/reconcile: disabled"),
        ("kustomize.toolkit.fluxcd.io/ssa", "ignore", "kustomize.toolkit.fluxcd.io/ssa: Ignore"),
    ] {
        for (found, label) in [(object.annotation(key), false), (object.label(key), true)] {
            if found.is_some_and(|found| found.eq_ignore_ascii_case(value)) {
                facts.marks.push(Mark {
                    tool: "flux",
                    text,
                    label,
                    spared_by: &["Kustomization"],
                    still_applied: key == PRUNE.0,
                    defers: false,
                });
            }
        }
    }
    for role in [&KUSTOMIZATION, &HELM_RELEASE] {
        if let [namespace, Some(name)] = label_keys(role).map(|key| object.label(key)) {
            let manager = ManagerName { role, namespace: namespace.unwrap_or_default().into(), name: name.into() };
            // Flux always writes both labels, so one alone proves nothing.
            facts.claims.push(Claim { manager, maybe_remote: namespace.is_none() });
        }
    }
}

pub fn is_manager(object: &Object) -> bool {
    object.kind.is(KUSTOMIZATION_KIND) || object.kind.is(HELM_RELEASE_KIND)
}

fn read_manager(object: &Object, facts: &mut Facts) -> Option<Time> {
    let role = if object.kind.is(KUSTOMIZATION_KIND) { &KUSTOMIZATION } else { &HELM_RELEASE };
    read_uses(object, facts);
    let [suspend, prune, policy, remote] = object.spec.fields(["suspend", "prune", "deletionPolicy", "kubeConfig"]);
    let [inventory, conditions, observed] = object.status.fields(["inventory", "conditions", "observedGeneration"]);
    let declares: Option<Vec<_>> =
        inventory.at("entries").items().map(|entry| target_of(&entry.at("id").text())).collect();
    let ready = conditions.condition("Ready").at("status").text() == "True"
        && observed.text().parse().ok().is_some_and(|observed| Some(observed) == object.metadata.generation);
    let acts_here = !suspend.is_true() && !remote.exists();
    let prunes = match &*policy.text() {
        "Delete" | "WaitForTermination" => true,
        "Orphan" => false,
        _ => prune.is_true() || *role == HELM_RELEASE,
    };
    facts.manager = Some(Box::new(Manager {
        name: ManagerName { role, namespace: object.namespace().into(), name: object.name().into() },
        // The inventory is replaced only after a successful apply.
        in_sync: acts_here && ready && inventory.exists() && declares.is_some(),
        prunes: acts_here && prunes,
        declares: declares.unwrap_or_default(),
        unwanted: Vec::new(),
        remote: remote.exists(),
    }));
    None
}

/// What it needs in order to reconcile, and to clean up when it is deleted.
fn read_uses(object: &Object, facts: &mut Facts) {
    let at = |path| object.spec.at(path);
    for part in [at("kubeConfig"), at("decryption")] {
        pod_spec::read(object, part, facts);
    }
    facts.uses.push(Target::new("", "ServiceAccount", object.namespace(), &at("serviceAccountName").text()));
    let mut refer = |group: &str, default_kind: &str, reference: Json| {
        let [kind, namespace, name] = reference.fields(["kind", "namespace", "name"]).map(|field| field.text());
        let kind = if kind.is_empty() { default_kind } else { &kind };
        let namespace = if namespace.is_empty() { object.namespace() } else { &namespace };
        facts.uses.push(Target::new(group, kind, namespace, &name));
    };
    at("dependsOn").items().for_each(|entry| refer(object.kind.group(), object.kind.name(), entry));
    at("valuesFrom")
        .items()
        .chain(at("postBuild.substituteFrom").items())
        .for_each(|entry| refer("", "ConfigMap", entry));
    for source in ["sourceRef", "chartRef", "chart.spec.sourceRef"] {
        refer("source.toolkit.fluxcd.io", "", at(source));
    }
}

/// An inventory id is `namespace_name_group_kind`; a `:` in the name is written `__`.
fn target_of(id: &str) -> Option<Target> {
    let (namespace, rest) = id.split_once('_')?;
    let (rest, kind) = rest.rsplit_once('_')?;
    let (name, group) = rest.rsplit_once('_')?;
    Some(Target::new(group, kind, namespace, &name.replace("__", ":")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inventory_ids_are_read_from_both_ends() {
        assert_eq!(target_of("shop_web__ConfigMap"), Some(Target::new("", "ConfigMap", "shop", "web")));
        assert_eq!(
            target_of("_system__view_rbac.io_ClusterRole"),
            Some(Target::new("rbac.io", "ClusterRole", "", "system:view"))
        );
        assert_eq!(target_of("shop_web"), None);
    }
}
