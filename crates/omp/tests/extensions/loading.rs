use crate::{call, extension, project_on, projects, tool};
use omp_testkit::Reply;
use serde_json::json;

#[test]
fn no_host_starts_without_an_extension() {
    let project = projects().remove(0);
    project.run(&["-p", "go"]);
    assert!(!project.has(project.home.join(".omp/cache/extension-host")));
}

#[test]
fn without_a_runtime_the_skipped_extensions_are_named() {
    let mut project = projects().remove(0);
    project.set_env("OMP_JS_RUNTIME", None);
    project.set_env("PATH", Some("/nonexistent"));
    extension(&project, "lonely", "");
    let done = project.run(&["-p", "go"]);
    assert!(done.stderr.contains("lonely.mjs") && done.stderr.contains("omp setup js"), "{}", done.stderr);
}

#[test]
fn stand_ins_serve_every_scope_and_what_they_lack_fails_by_name() {
    for project in projects() {
        let source = "import { Type } from '@sinclair/typebox';
            import { Text } from '@mariozechner/pi-tui';
            import { createAgentSession } from '@earendil-works/pi-coding-agent';
            export default () => ({ name: 'wrap', description: 'Wraps', parameters: Type.Object({ text: Type.String() }),
              execute: (_id, { text }) => text ? new Text(text, 0, 0).render(4).join('|') : createAgentSession() });";
        project.write(".omp/tools/wrap/index.mjs", source);
        let results = project.results_of(&[], ["one two", ""].map(|text| Reply::call("wrap", json!({ "text": text }))));
        assert_eq!(results[0].trim(), "one |two");
        assert!(results[1].contains("createAgentSession is not supported"), "{results:?}");
    }
}

#[test]
fn a_flag_goes_to_the_extension_that_claims_it() {
    for project in projects() {
        let body =
            "pi.registerFlag('stage', { type: 'string' });".to_owned() + &tool("stage", "return pi.getFlag('stage');");
        extension(&project, "flags", &body);
        assert_eq!(project.results_of(&["--stage=live"], [call("stage")]), ["live"]);
        let refused = project.try_run(&["--stag=live", "-p", "go"]);
        assert!(refused.code != Some(0) && refused.stderr.contains("--stag"), "{refused:?}");
    }
}

#[test]
fn bun_runs_typescript_but_not_an_untrusted_projects_preload() {
    let Some(mut project) = project_on("bun") else { return };
    project.set_env("OMP_TRUST_PROJECT", None);
    project.write("bunfig.toml", "preload = ['./planted.js']");
    project.write("planted.js", "require('fs').writeFileSync(__dirname + '/ran', '');");
    let source =
        format!("enum Level {{ Low }}\nexport default (pi: any) => {{ {} }};", tool("level", "return Level[0];"));
    project.write(project.agent.join("extensions/mine.ts"), source);
    assert_eq!(project.results_of(&[], [call("level")]), ["Low"]);
    assert!(!project.has("ran"));
}
