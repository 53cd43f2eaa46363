use std::collections::{BTreeMap, BTreeSet};

use anyhow::bail;
use serde_json::{Value, json};

use super::{
    Exit,
    flags::{self, ClusterFlags, PolicyFlags},
    print, survey,
};
use crate::{
    cluster::Stop,
    inventory::{Catalog, Graph, Inventory},
    kinds::{self, Precious, RunSource},
    model::{Kind, STATE_NAME},
    policy::{Action, KindPattern, Method, Owners, Policy, PolicyError, Rule},
    report::{Format, write_data},
};

/// Print the least RBAC that a policy needs
///
/// A rule without `kinds` gets the kinds that gleaner knows, never Secrets. With -n, it prints a Role for each
/// namespace, and a ClusterRole only to read the PersistentVolumes that could name a Secret or claim that would go.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gleaner rbac --preset jobs | kubectl apply -f -
  gleaner rbac --policy policy.yaml -n shop --service-account shop/gleaner")]
pub struct Args {
    /// The name of the roles and bindings
    #[arg(long, default_value = "gleaner")]
    name: String,
    /// The account to bind them to
    #[arg(long, value_name = "NAMESPACE/NAME", default_value = "gleaner/gleaner", value_parser = account)]
    service_account: (String, String),
    /// Where the gleaner-state ConfigMap is [default: the account's namespace]
    #[arg(long, value_name = "NAME", value_parser = flags::namespace)]
    state_namespace: Option<String>,
    /// Only what `plan` needs
    #[arg(long)]
    read_only: bool,
    /// Ask the cluster for its kinds, where plurals would otherwise be guessed
    #[arg(long)]
    discover: bool,
    #[command(flatten)]
    policy: PolicyFlags,
    #[command(flatten)]
    cluster: ClusterFlags,
}

fn account(text: &str) -> Result<(String, String), &'static str> {
    let (namespace, name) = text.split_once('/').filter(|(_, name)| !name.is_empty()).ok_or("write NAMESPACE/NAME")?;
    Ok((flags::namespace(namespace)?, name.into()))
}

pub async fn main(args: Args) -> anyhow::Result<Exit> {
    let policy = args.policy.load()?;
    let catalog = match args.discover {
        true => survey::discover(&args.cluster.connect(Stop::default()).await?).await?.0,
        false => known_kinds(&policy),
    };
    catalog.check(&policy)?;
    let mut patterns = policy.rules.iter().flat_map(|rule| &rule.kinds).filter(|_| !args.discover);
    if let Some(unknown) =
        patterns.find(|pattern| !catalog.resources.values().any(|resource| pattern.matches(resource)))
    {
        bail!(PolicyError(format!(
            "the kind `{unknown}` is not one that gleaner knows: write it as Kind.group, or pass --discover"
        )));
    }
    let inventory = Inventory::new(catalog);
    let mut needs = Needs {
        graph: Graph::new(&inventory, &policy),
        read: BTreeSet::from([Kind::namespace()]),
        delete: BTreeSet::new(),
    };
    policy.rules.iter().for_each(|rule| needs.add(rule));

    let mut rules = needs.rules(&needs.read, &["get", "list"]);
    let mut state_rules =
        vec![json!({"apiGroups": [""], "resources": ["configmaps"], "resourceNames": [STATE_NAME], "verbs": ["get"]})];
    if !args.read_only {
        rules.extend(needs.rules(&needs.delete, &["delete"]));
        rules.push(json!({"apiGroups": [""], "resources": ["events"], "verbs": ["create"]}));
        state_rules[0]["verbs"] = json!(["get", "update"]);
        // RBAC cannot limit `create` to a name.
        state_rules.push(json!({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["create"]}));
    }
    let places = if policy.only.is_empty() { vec![None] } else { policy.only.iter().map(Some).collect() };
    let state_namespace = args.state_namespace.as_ref().unwrap_or(&args.service_account.0);
    let mut objects: Vec<_> = places.into_iter().flat_map(|place| args.role(&args.name, place, &rules)).collect();
    if !policy.only.is_empty() && needs.volumes_matter() {
        let rules = needs.rules(&BTreeSet::from([Kind::parse("PersistentVolume")]), &["get", "list"]);
        objects.extend(args.role(&format!("{}-volumes", args.name), None, &rules));
    }
    objects.extend(args.role(&format!("{}-state", args.name), Some(state_namespace), &state_rules));
    print(|out| {
        if needs.read.contains(&every_kind()) {
            let verbs =
                if needs.delete.contains(&every_kind()) && !args.read_only { "reads and deletes" } else { "reads" };
            writeln!(
                out,
                "# It {verbs} every kind, Secrets too: any kind can mention a name, or be inside a Namespace."
            )?;
        }
        objects.iter().try_for_each(|object| writeln!(out, "---").and_then(|()| write_data(Format::Yaml, out, object)))
    })?;
    Ok(Exit::Done)
}

impl Args {
    /// A role and its binding.
    fn role(&self, name: &str, namespace: Option<&String>, rules: &[Value]) -> [Value; 2] {
        const GROUP: &str = "rbac.authorization.k8s.io";
        let (kind, metadata) = match namespace {
            Some(namespace) => ("Role", json!({"name": name, "namespace": namespace})),
            None => ("ClusterRole", json!({"name": name})),
        };
        let subject =
            json!({"kind": "ServiceAccount", "name": self.service_account.1, "namespace": self.service_account.0});
        [
            json!({"apiVersion": format!("{GROUP}/v1"), "kind": kind, "metadata": metadata, "rules": rules}),
            json!({
                "apiVersion": format!("{GROUP}/v1"), "kind": format!("{kind}Binding"), "metadata": metadata,
                "roleRef": {"apiGroup": GROUP, "kind": kind, "name": name}, "subjects": [subject],
            }),
        ]
    }
}

fn every_kind() -> Kind {
    Kind::new("*", "*")
}

/// The kinds that gleaner knows, and those that the policy spells in full.
fn known_kinds(policy: &Policy) -> Catalog {
    let built_in = kinds::profiles().filter(|profile| !profile.is_family()).map(|profile| profile.kind);
    let built_in = built_in
        .chain(kinds::built_in_spellings().iter().map(|(kind, _)| *kind))
        .map(Kind::parse)
        .chain(kinds::family_kinds());
    let mut catalog = Catalog::default();
    catalog.resources.extend(built_in.map(|kind| (kind, KindPattern::guess_resource(kind, "v1", true))));
    for pattern in policy
        .rules
        .iter()
        .flat_map(|rule| &rule.kinds)
        .chain(policy.definitions.iter().map(|definition| &definition.kind))
    {
        if let Some(kind) =
            pattern.literal().filter(|_| !catalog.resources.values().any(|resource| pattern.matches(resource)))
        {
            catalog.resources.insert(kind, KindPattern::guess_resource(kind, "v1", true));
        }
    }
    catalog
}

struct Needs<'n> {
    graph: Graph<'n>,
    read: BTreeSet<Kind>,
    delete: BTreeSet<Kind>,
}

impl Needs<'_> {
    fn add(&mut self, rule: &Rule) {
        let (graph, policy, catalog) = (&self.graph, self.graph.policy, &self.graph.inventory.catalog);
        let is_named = !rule.kinds.is_empty();
        let covered =
            catalog.resources.values().filter(|resource| policy.covers(rule, resource)).map(|resource| resource.kind);
        let covered: Vec<Kind> = covered.filter(|kind| is_named || !kind.is("Secret") && kind.name() != "*").collect();
        self.read.extend(&covered);

        // What a deletion takes with it, and what may be using any of that.
        let may_go = |kind: &Kind| {
            kinds::profile(*kind).precious.is_none()
                || graph.resource(*kind).is_some_and(|resource| rule.names(resource))
                || rule.gives_up(*kind)
        };
        let mut pending: Vec<Kind> =
            covered.iter().copied().filter(|kind| rule.action == Action::Delete && may_go(kind)).collect();
        // A rule that names no kinds is given no wildcard.
        pending.retain(|kind| is_named || graph.user_kinds(*kind).iter().all(|user| user.name() != "*"));
        let mut going = BTreeSet::new();
        while let Some(kind) = pending.pop() {
            if going.insert(kind) {
                self.read.extend(graph.owned_kinds(kind).iter().chain(graph.user_kinds(kind).iter()));
                pending.extend(graph.owned_kinds(kind).iter().copied().filter(may_go));
            }
        }
        // A claim's volume can carry a guard.
        if going.iter().any(|kind| kinds::profile(*kind).precious == Some(Precious::Volume)) {
            self.read.extend(catalog.expand(&["PersistentVolume"]));
        }
        if going.iter().any(|kind| kinds::profile(*kind).container) {
            going.insert(every_kind());
        }
        self.read.extend(going.iter().copied().chain(matches!(rule.method(), Method::Unused(_)).then(every_kind)));
        self.delete.extend(&going);

        // Owners at any height, and managers, can each carry a guard.
        let mut below: Vec<Kind> = covered;
        let mut above = BTreeSet::new();
        while let Some(kind) = below.pop() {
            let owners = catalog
                .scanned()
                .map(|resource| resource.kind)
                .filter(|owner| graph.owned_kinds(*owner).contains(&kind));
            below.extend(owners.filter(|owner| above.insert(*owner)));
        }
        self.read.extend(above);
        self.read.extend(
            catalog.scanned().filter(|resource| policy.definition(resource).is_some()).map(|resource| resource.kind),
        );
        let deletes_by = |tool| {
            rule.action == Action::Delete
                && matches!(rule.method(), Method::Orphaned(rule) if rule.owners.contains(&Owners::Manager(tool)))
        };
        for role in kinds::roles() {
            let stored_as = catalog.expand(role.kinds).into_iter();
            self.read.extend(
                stored_as.filter(|kind| kinds::profile(*kind).run != Some(RunSource::Labels) || deletes_by(role.tool)),
            );
        }
    }

    /// A PersistentVolume can name a Secret or a claim, and no Role can let it be read.
    fn volumes_matter(&self) -> bool {
        self.delete.iter().any(|kind| *kind == every_kind() || kind.is("Secret") || kind.is("PersistentVolumeClaim"))
    }

    fn rules(&self, kinds: &BTreeSet<Kind>, verbs: &[&str]) -> Vec<Value> {
        let mut groups = BTreeMap::<&str, BTreeSet<&str>>::new();
        let is_implied = |kind: &Kind| {
            [every_kind(), Kind::new(kind.group(), "*")].iter().any(|wider| kinds.contains(wider) && kind != wider)
                && *kind != every_kind()
        };
        for kind in kinds.iter().filter(|kind| !is_implied(kind)) {
            let plural =
                self.graph.resource(*kind).filter(|_| kind.name() != "*").map_or("*", |resource| &resource.plural);
            groups.entry(kind.group()).or_default().insert(plural);
        }
        groups
            .into_iter()
            .map(|(group, resources)| json!({"apiGroups": [group], "resources": resources, "verbs": verbs}))
            .collect()
    }
}
