//! The shape of the source.

use std::fs;

use crate::support::project_path;

const LAYERS: [&str; 9] = ["model", "kinds", "policy", "inventory", "plan", "cluster", "sweep", "report", "cli"];

fn sources(layer: &str) -> Vec<(String, String)> {
    let files = fs::read_dir(project_path(&format!("src/{layer}"))).unwrap().map(|entry| entry.unwrap().path());
    let files = files
        .chain([project_path(&format!("src/{layer}.rs"))])
        .filter(|path| path.extension().is_some_and(|extension| extension == "rs"));
    files.map(|path| (path.display().to_string(), fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn no_layer_imports_a_later_one() {
    for (index, layer) in LAYERS.iter().enumerate() {
        for (path, text) in sources(layer) {
            for later in &LAYERS[index + 1..] {
                let imports = ["crate::", "crate::{", "\n    ", ", "]
                    .iter()
                    .any(|before| text.contains(&format!("{before}{later}::")));
                assert!(!imports, "{path} imports {later}");
            }
        }
    }
}

#[test]
fn the_planner_names_no_ecosystem_and_reads_no_clock() {
    for (path, text) in sources("plan") {
        let text = text.to_lowercase();
        for word in ["argo", "flux", "helm", "tekton", "smith", "x-k8s", "now()", "std::fs", "tokio"] {
            assert!(!text.contains(word), "{path} holds {word}");
        }
    }
}
