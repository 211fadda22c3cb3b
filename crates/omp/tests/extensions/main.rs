//! Extensions, on each of Bun and Node that is on the PATH.

mod api;
mod isolation;
mod loading;

use omp_testkit::Project;

/// A fresh project for each runtime that there is.
fn projects() -> Vec<Project> {
    ["bun", "node"].into_iter().filter_map(project_on).collect()
}

fn project_on(runtime: &str) -> Option<Project> {
    if omp_testkit::lacks(runtime) {
        return None;
    }
    let path = std::env::var("PATH").ok()?;
    let mut project = Project::new(env!("CARGO_BIN_EXE_omp"));
    project.set_env("PATH", Some(&path));
    project.set_env("OMP_JS_RUNTIME", Some(runtime));
    Some(project)
}

/// Writes a project's extension whose factory is `body`. It is JavaScript, which Node reads without a transpiler.
fn extension(project: &Project, name: &str, body: &str) {
    let source = format!("import fs from 'node:fs';\nexport default async function (pi) {{\n{body}\n}}\n");
    project.write(format!(".omp/extensions/{name}.mjs"), source);
}

/// Code that registers a tool without parameters; `body` returns its text.
fn tool(name: &str, body: &str) -> String {
    format!(
        "pi.registerTool({{ name: '{name}', description: '{name}', parameters: pi.zod.object({{}}),
           async execute(_id, _params, signal, _update, ctx) {{
             const text = String(await (async () => {{ {body} }})());
             return {{ content: [{{ type: 'text', text }}] }};
           }} }});\n"
    )
}

fn call(name: &str) -> omp_testkit::Reply {
    omp_testkit::Reply::call(name, serde_json::json!({}))
}
