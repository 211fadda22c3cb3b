use crate::emulator::{DOWN, ENTER, ESC, Terminal, open, project};
use omp_testkit::{Project, Reply};
use serde_json::json;

/// A project with one extension, whose factory is `body`; `None` if nothing here can run it.
fn with_extension(body: &str) -> Option<Project> {
    if ["bun", "node"].into_iter().all(omp_testkit::lacks) {
        return None;
    }
    let project = project();
    let source = format!(
        "import {{ matchesKey, Text }} from '@oh-my-pi/pi-tui';
         export default async function (pi) {{
           const command = (name, run) => pi.registerCommand(name, {{ handler: (_, ctx) => run(ctx.ui, ctx) }});
           pi.on('session_start', (_, ctx) => ctx.ui.setStatus('state', 'loaded'));
           {body}
         }}"
    );
    project.write(".omp/extensions/sample.mjs", source);
    Some(project)
}

fn open_loaded(project: &Project) -> Terminal {
    let terminal = open(project, &[]);
    terminal.wait("loaded");
    terminal
}

#[test]
fn widgets_surround_the_composer_and_follow_its_width_and_theme() {
    let body = r"
        command('up', (ui) => {
          ui.setWidget('a', (_, theme) => ({ render: (width) => [`${width} in ${theme.name}`] }));
          ui.setWidget('b', ['\x1b[38;5;99mbelow\x1b]2;planted\x07'], { placement: 'belowEditor' });
          ui.setTitle('own title');
        });
        command('paint', (ui) => ui.notify(`${ui.setTheme('none').success} ${ui.setTheme('light').success}`));
        command('down', (ui) => ui.setWidget('b', undefined));
        command('bye', (_, ctx) => ctx.shutdown());";
    let Some(project) = with_extension(body) else { return };
    let terminal = open_loaded(&project);
    terminal.send("/up");
    terminal.until(|shown| {
        let places = ["80 in ", "Ask anything", "below"].map(|text| shown.find(text));
        places[0].is_some() && places.is_sorted()
    });
    terminal.until(|_| terminal.written().contains("own title"));
    assert!(terminal.written().contains("38;5;99mbelow") && !terminal.written().contains("planted"));
    terminal.resize(60, 24);
    terminal.wait("60 in ");
    terminal.send("/paint");
    terminal.wait("false true");
    terminal.wait("60 in light");
    terminal.send("/down");
    terminal.until(|shown| !shown.contains("below"));
    terminal.send("/bye");
    assert_eq!(terminal.exit_code(), 0);
}

#[test]
fn a_component_gets_the_keys_until_it_is_done_or_closed() {
    let body = "command('pick', async (ui) => {
          let seen = '';
          const result = await ui.custom((_tui, _theme, _keys, done) => ({
            render: () => [`seen [${seen}]`],
            handleInput: (data) => matchesKey(data, 'escape') ? done(seen) : seen += matchesKey(data, 'down') ? 'v' : data,
          }));
          ui.notify(`result ${result}`);
        });";
    let Some(project) = with_extension(body) else { return };
    let terminal = open_loaded(&project);
    for (key, result) in [(ESC, "result aBv"), ("\x1b[99;5u", "result undefined")] {
        terminal.send("/pick");
        terminal.wait("seen []");
        terminal.press(&format!("aB{DOWN}"));
        terminal.wait("seen [aBv]");
        terminal.press(key);
        terminal.wait_idle_with(result);
    }
}

#[test]
fn a_shortcut_edits_the_draft_in_a_dialog() {
    let body = "pi.registerShortcut('alt+e', { description: 'Rework the draft', async handler({ ui }) {
          ui.setEditorText(await ui.editor('Rework', ui.getEditorText().toUpperCase()));
          ui.pasteToEditor('!');
        } });";
    let Some(project) = with_extension(body) else { return };
    let terminal = open_loaded(&project);
    terminal.send("/hotkeys");
    terminal.wait("Rework the draft");
    terminal.press("first\x1be");
    terminal.wait("❯ FIRST");
    terminal.press("\x1b[13;2u");
    terminal.send("second");
    terminal.wait_idle_with("❯ FIRST\n  second!");
    assert!(!terminal.everything().contains("first"));
}

#[test]
fn a_command_waits_for_its_extension_and_completes_its_arguments() {
    let body = "const { existsSync } = await import('node:fs');
        while (!existsSync('typed')) await new Promise((wake) => setTimeout(wake, 10));
        pi.registerCommand('hel', {
          getArgumentCompletions: (prefix) => ['staging', 'store'].filter((it) => it.startsWith(prefix)).map((value) => ({ value })),
          handler: (args, ctx) => ctx.ui.notify(`ran with (${args})`),
        });";
    let Some(project) = with_extension(body) else { return };
    let terminal = open(&project, &[]);
    terminal.send("/hel");
    terminal.wait("Steer: /hel\n");
    project.write("typed", "");
    terminal.wait("ran with ()");
    terminal.press("/hel st");
    terminal.wait("store");
    terminal.press(&format!("{DOWN}\t"));
    terminal.wait("/hel store");
    terminal.press(ENTER);
    terminal.wait("ran with (store)");
}

#[test]
fn renderers_draw_thinking_calls_and_messages_in_order() {
    let body = "const text = (words) => new Text(words, 0, 0);
        pi.registerAssistantThinkingRenderer((block) => text(`thought ${block.text.length}`));
        pi.registerMessageRenderer('note', (message) => text(`drawn ${message.content}`));
        command('note', () => pi.sendMessage({ customType: 'note', content: 'memo', display: true }));
        pi.registerTool({ name: 'roll', description: 'roll', parameters: pi.zod.object({}),
          execute: async () => ({ content: [{ type: 'text', text: 'plain' }] }),
          renderCall: () => text('rolling'),
          renderResult: (_, { expanded }) => text(expanded ? 'four and two' : 'six') });";
    let Some(project) = with_extension(body) else { return };
    project.model.script([Reply::call("roll", json!({})).thinking("hmm")]);
    let terminal = open_loaded(&project);
    terminal.send("go");
    terminal.wait_idle_with("hmm\n\n  thought 3\n\n✓ rolling\n  six\n\n  done");
    terminal.press("\x0f");
    terminal.wait("four and two");
    terminal.send("/note");
    terminal.wait("drawn memo");
}

#[test]
fn an_extension_that_spins_holds_up_no_frame_and_escape_ends_it() {
    let body = "command('spin', (ui) => { ui.setWidget('a', ['spinning']); ui.getEditorText(); for (;;); });";
    let Some(project) = with_extension(body) else { return };
    let terminal = open_loaded(&project);
    terminal.send("/spin");
    terminal.wait("spinning");
    terminal.press("still typing");
    terminal.wait("still typing");
    terminal.press(ESC);
    terminal.until(|shown| shown.contains("sample.mjs") && !shown.contains("spinning"));
}

#[test]
fn the_working_message_can_be_replaced() {
    let body = "pi.on('agent_start', (_, ctx) => ctx.ui.setWorkingMessage('Brewing'));";
    let Some(project) = with_extension(body) else { return };
    project.model.script([Reply::say("one two").stall_after("one")]);
    open(&project, &["go"]).wait("Brewing");
}
