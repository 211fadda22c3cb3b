//! Times an agent's binary against the scripted model, so that only the agent's own work is measured. Linux only.
//!
//! `cargo run --release -p omp-testkit --example bench -- BINARY [scenario ...]`

mod measure;
mod protocols;
mod runs;
mod sessions;
mod tools;

use measure::{Figures, median};
use omp_testkit::Project;

type Scenario = fn(&Project) -> Figures;

const RUNS: usize = 3;
const SCENARIOS: &[(&str, Scenario)] = &[
    ("one-shot", runs::one_shot),
    ("turns", tools::turns),
    ("tools", tools::each_tool),
    ("large-file", tools::large_file),
    ("large-repository", tools::large_repository),
    ("rpc", protocols::rpc),
    ("acp", protocols::acp),
    ("long-answer", protocols::long_answer),
    ("resume", |project| [20, 200].into_iter().flat_map(|megabytes| sessions::resume(project, megabytes)).collect()),
    ("list", sessions::list),
    ("export", sessions::export),
    ("subagents", |project| [32, 320].into_iter().flat_map(|count| runs::subagents(project, count)).collect()),
    ("long-run", runs::long_run),
    ("skills", runs::skills),
];

fn main() {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let (binary, wanted) = args.split_first().expect("usage: bench BINARY [scenario ...]");
    for (_, scenario) in
        SCENARIOS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name))
    {
        let run = |_| {
            let project = Project::new(std::path::absolute(binary).unwrap());
            project.run(&["-p", "--no-session", "warm up"]);
            scenario(&project)
        };
        let runs: Vec<_> = (0..RUNS).map(run).collect();
        for (index, (figure, _)) in runs[0].iter().enumerate() {
            println!("{figure:48} {:10.1}", median(runs.iter().map(|figures| figures[index].1)));
        }
    }
}
