//! Files through which the agent could widen its own rights, or have code run later without a question.

use omp_core::{Workspace, fs::real_path};
use std::path::{Path, PathBuf};

/// Folders of omp's own that hold only text for the model, or its work.
const HARMLESS: [&str; 8] = ["skills", "rules", "prompts", "themes", "memories", "sessions", "scratch", "wt"];

/// Why writing `path` needs the user's word, if it does.
pub(super) fn reason(workspace: &Workspace, path: &Path) -> Option<String> {
    let paths = &workspace.config.paths;
    let (real, shown) = (real_path(path), paths.shorten(path));
    let in_own_folder = |path: &Path| {
        let own = [&paths.agent, &paths.data, &paths.root].map(|dir| [dir.clone(), real_path(dir)]);
        let rest = own
            .iter()
            .flatten()
            .find_map(|dir| path.strip_prefix(dir).ok().filter(|_| !workspace.cwd.starts_with(dir)));
        let is_text = path.extension().is_some_and(|extension| extension == "md");
        rest.is_some_and(|rest| !is_text && !HARMLESS.iter().any(|folder| rest.starts_with(folder)))
    };
    // A dotfiles repository may hold the real file behind a link.
    let in_agent = ["config.yml", "models.yml", "mcp.json", ".env"].map(|name| paths.agent.join(name));
    let in_home = [".env", ".claude.json", ".claude/settings.json"].map(|name| paths.home.join(name));
    let overlays = workspace.config.settings.overlays();
    let is_linked_setting = in_agent.iter().chain(&in_home).chain(overlays).any(|file| real_path(file) == real);
    let is_project_setting =
        [".omp/config.yml", ".omp/settings.json", ".omp/secrets.yml"].iter().any(|name| real.ends_with(name));
    if in_own_folder(path) || in_own_folder(&real) || is_linked_setting || is_project_setting {
        return Some(format!("{shown} is part of omp's own configuration."));
    }
    let in_git = real.ends_with(".git/config")
        || real.ancestors().any(|dir| dir.ends_with(".git/hooks"))
        || [".gitconfig", ".config/git/config"].iter().any(|name| path == paths.home.join(name));
    in_git.then(|| format!("{shown} decides which programs git runs."))
}

/// Says so if `path` seems to lie in the workspace but a link takes it outside.
pub(super) fn escape(workspace: &Workspace, roots: &[PathBuf], path: &Path, real: &Path) -> Option<String> {
    let inside = |path: &Path| roots.iter().any(|root| path.starts_with(root));
    let escapes = (inside(path) || path.starts_with(&workspace.cwd)) && !inside(real) && !real.starts_with("/dev");
    escapes.then(|| format!("{} is a link to {}, outside the workspace.", workspace.display(path), real.display()))
}
