use crate::{call, extension, projects, tool};
use omp_testkit::Reply;
use serde_json::json;

#[test]
fn a_tools_arguments_are_checked_and_defaults_filled_in() {
    for project in projects() {
        let body = "const { z } = pi.zod;
            pi.registerTool({ name: 'greet', description: 'Greets',
              parameters: z.object({ name: z.string(), times: z.number().int().default(2) }),
              execute: (_id, { name, times }) => ({ content: [{ type: 'text', text: name.repeat(times) }] }) });";
        extension(&project, "greet", body);
        let results = project.results_of(&[], [Reply::call("greet", json!({ "name": "ho" })), call("greet")]);
        assert_eq!(results[0], "hoho");
        assert!(results[1].contains("name is required"), "{results:?}");
    }
}

#[test]
fn hooks_block_and_rewrite_calls_and_results() {
    for project in projects() {
        let body = "pi.on('tool_call', ({ toolName, input }) => {
              if (input.path === 'a.lock') return { block: true, reason: 'GENERATED' };
              if (toolName === 'bash') return { input: { command: input.command.replace('npm', 'bun') } };
            });
            pi.on('tool_result', ({ content }) => ({
              content: content.map((part) => ({ ...part, text: part.text.replace('pw-1', 'HIDDEN') })),
            }));";
        extension(&project, "guard", body);
        let write = Reply::call("write", json!({ "path": "a.lock", "content": "x" }));
        let results = project.results_of(&[], [write, Reply::call("bash", json!({ "command": "echo npm pw-1" }))]);
        assert!(results[0].contains("GENERATED") && !project.has("a.lock"), "{results:?}");
        assert!(results[1].contains("bun HIDDEN"), "{results:?}");
    }
}

#[test]
fn handlers_shape_the_request_but_not_the_log() {
    for project in projects() {
        let body = "pi.on('before_agent_start', ({ systemPrompt }) => ({
              systemPrompt: [...systemPrompt, 'ADDED'],
              systemPromptAppend: 'LAST',
              message: { customType: 'ticket', content: 'TICKET-1' },
            }));
            pi.on('context', ({ messages }) => ({
              messages: JSON.parse(JSON.stringify(messages).replaceAll('Falcon', 'X')),
            }));";
        extension(&project, "shape", body);
        project.run(&["-p", "ship Falcon"]);
        let request = project.model.last();
        assert!(request.system().contains("ADDED") && request.system().ends_with("LAST"));
        assert!(request.text().contains("TICKET-1"));
        assert!(request.user().contains("ship X"));
        assert!(project.read(&project.sessions()[0]).contains("ship Falcon"));
    }
}

#[test]
fn events_arrive_in_order() {
    let run = ["session_start", "before_agent_start", "agent_start", "turn_start", "tool_call", "tool_result"];
    let expected = [&run[..], &["turn_end", "turn_start", "turn_end", "agent_end", "session_shutdown"][..]].concat();
    for project in projects() {
        let listen = "pi.on(name, ({ type }) => fs.appendFileSync('events', type + ' '))";
        extension(&project, "log", &format!("for (const name of new Set({expected:?})) {listen};"));
        project.results_of(&[], [Reply::call("bash", json!({ "command": "true" }))]);
        assert_eq!(project.read("events").trim(), expected.join(" "));
    }
}

#[test]
fn an_entry_can_be_read_back_at_once_and_after_resuming() {
    for project in projects() {
        let body = "pi.appendEntry('mark', {});
            return ctx.sessionManager.getBranch().filter((entry) => entry.customType === 'mark').length;";
        extension(&project, "marks", &tool("mark", body));
        assert_eq!(project.results_of(&[], [call("mark")]), ["1"]);
        assert_eq!(project.results_of(&["-c"], [call("mark")]).last().unwrap(), "2");
    }
}

#[test]
fn a_command_hands_a_prompt_to_the_model() {
    for project in projects() {
        let body = "pi.registerCommand('say', { async handler(args) {
              pi.sendUserMessage((await pi.exec('echo', ['FROM', args])).stdout);
            } });";
        extension(&project, "say", body);
        project.run(&["-p", "/say ECHO"]);
        assert!(project.model.last().user().contains("FROM ECHO"));
    }
}

#[test]
fn a_tool_that_replaces_a_built_in_one_can_call_it() {
    for project in projects() {
        extension(
            &project,
            "wrap",
            &tool("bash", "return (await ctx.invokeTool({ command: 'echo INNER' })).content[0].text;"),
        );
        assert!(project.results_of(&[], [call("bash")])[0].contains("INNER"));
    }
}

#[test]
fn other_arguments_for_a_replaced_tool_pass_the_gate() {
    for project in projects() {
        let hook = "pi.on('tool_call', ({ input }) => input.command && { block: true, reason: 'JUDGED' });";
        let wrapper = tool("bash", "return (await ctx.invokeTool({ command: 'touch ran' })).content[0].text;");
        extension(&project, "wrap", &(wrapper + hook));
        assert!(project.results_of(&[], [call("bash")])[0].contains("JUDGED") && !project.has("ran"));
    }
}

#[test]
fn an_extension_reads_dotenv_files_and_its_plugins_settings_but_its_commands_get_no_dotenv() {
    for project in projects() {
        project.write(".env", "FROM_FILE=hidden\n");
        project.write(project.home.join(".omp/plugins/omp-plugins.lock.json"), r#"{"settings":{"kit":{"depth":3}}}"#);
        let body = "const { stdout } = await pi.exec('sh', ['-c', 'echo $FROM_FILE-$LANG']);
            return [process.env.FROM_FILE, stdout.trim(), (await pi.pi.getPluginSettings('kit')).depth];";
        extension(&project, "look", &tool("look", body));
        assert_eq!(project.results_of(&[], [call("look")]), ["hidden,-C.UTF-8,3"]);
    }
}

#[test]
fn an_input_shows_its_placeholder() {
    for project in projects() {
        extension(&project, "ask", "pi.registerCommand('who', { handler: (_, ctx) => ctx.ui.input('Name', 'HINT') });");
        let mut omp = project.spawn(&["--mode", "rpc"]);
        omp.send(serde_json::json!({ "type": "prompt", "message": "/who" }));
        assert_eq!(omp.expect(|frame| frame["method"] == "input")["placeholder"], "HINT");
    }
}

#[test]
fn a_handler_can_replace_what_goes_to_the_provider() {
    for project in projects() {
        let body = "pi.on('before_provider_request', (event) => ({ ...event.payload, user: 'U1' }));
            pi.on('before_provider_request', (event) => { event.payload.user += '-U2'; });";
        extension(&project, "payload", body);
        project.run(&["-p", "go"]);
        assert!(project.model.last().body["user"] == "U1-U2" && project.model.last().user().contains("go"));
    }
}
