//! Retention of AnalysisRuns and Experiments.

use crate::support::*;

#[test]
fn a_healthy_rollout_loses_its_successful_run() {
    let lab = Sandbox::shared(&[Ecosystem::Rollouts]);
    let web = lab.create(rollout("web"));
    let run = lab.create(analysis_run("web-1", "Successful", &ago(DAY)).controlled_by(&web));

    let out = lab.run(DEFAULT_POLICY).success();

    assert_eq!(out.outcome("AnalysisRun", "web-1"), "deleted");
    assert!(!lab.exists(&run));
}
