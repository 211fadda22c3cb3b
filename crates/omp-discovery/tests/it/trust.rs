use crate::{Setup, statuses};
use omp_discovery::{Status, trust};

const CODE: [(&str, &str); 6] = [
    (".omp/extensions/x.ts", "import './lib/y.ts'"),
    (".omp/tools/t/index.ts", "export default 1"),
    (".omp/lsp.json", r#"{"servers": {"x": {"command": "my-server"}}}"#),
    (".mcp.json", r#"{"mcpServers": {"m": {"command": "m", "args": ["--token", "hush"], "env": {"KEY": "hush"}}}}"#),
    (".claude/settings.json", r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "make"}]}]}}"#),
    (".env", "OPENAI_API_KEY=hush\nPORT=80\n"),
];

#[test]
fn notes_and_an_ordinary_dotenv_need_no_trust() {
    let setup = Setup::new(&[("AGENTS.md", "a"), (".env", "PORT=80\n"), (".claude/settings.json", "{}")]);
    let config = setup.config("");
    assert!(trust::demand(&config.paths, &config.cwd).is_none());
}

#[test]
fn an_answer_holds_until_what_runs_changes() {
    let setup = Setup::new(&CODE);
    let config = setup.config("");
    let demand = || trust::demand(&config.paths, &config.cwd).unwrap();
    let items = demand().items;
    assert!(items.len() == CODE.len() && !items.concat().contains("hush"), "{items:?}");
    assert_eq!(demand().decision(&config.paths), None);
    demand().remember(&config.paths, true).unwrap();
    setup.write(".env", "OPENAI_API_KEY=hush\nPORT=81\n");
    assert_eq!(demand().decision(&config.paths), Some(true));
    setup.write(".omp/extensions/lib/y.ts", "changed()");
    assert_eq!(demand().decision(&config.paths), None);
    demand().remember(&config.paths, false).unwrap();
    assert_eq!(demand().decision(&config.paths), Some(false));
    assert!(trust::forget(&config.paths, &config.cwd).unwrap());
    assert_eq!(demand().decision(&config.paths), None);
}

#[test]
fn untrusted_code_neither_loads_nor_shadows_the_users() {
    let setup = Setup::new(&CODE);
    setup.write("~/.omp/agent/extensions/x.ts", "export default 1");
    let found = setup.load_untrusted();
    assert_eq!(statuses(&found, "extension-module:x"), [Status::Untrusted, Status::Active]);
    assert_eq!((found.modules.len(), found.mcp_servers.len(), found.command_hooks.len()), (1, 0, 0));
    let found = setup.load();
    assert_eq!((found.modules.len(), found.mcp_servers.len(), found.command_hooks.len()), (2, 1, 1));
}
