/// Where an action applies. One key may mean something in each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    App,
    Editor,
    List,
}

pub(super) struct Entry {
    pub action: Action,
    pub scope: Scope,
    pub name: &'static str,
    pub keys: &'static str,
    pub description: &'static str,
}

macro_rules! actions {
    ($($scope:ident { $($action:ident $name:literal $keys:literal $description:literal,)* })*) => {
        /// Something that a key can do.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Action { $($(#[doc = $description] $action,)*)* }

        pub(super) const ACTIONS: &[Entry] = &[$($(
            Entry { action: Action::$action, scope: Scope::$scope, name: $name, keys: $keys, description: $description },
        )*)*];
    };
}

actions! {
    App {
        Submit "tui.input.submit" "Enter" "Send the draft, or steer the running turn",
        Complete "tui.input.tab" "Tab" "Complete a path or a command",
        FollowUp "app.message.followUp" "Ctrl+Q Ctrl+Enter" "Queue the draft for when the turn has ended",
        Dequeue "app.message.dequeue" "Alt+Up Shift+Up" "Take queued messages back",
        Interrupt "app.interrupt" "Esc" "Stop the turn; twice, go back to an earlier prompt",
        Clear "app.clear" "Ctrl+C" "Clear the draft; twice, exit",
        Exit "app.exit" "Ctrl+D" "Exit",
        Suspend "app.suspend" "Ctrl+Z" "Suspend to the shell",
        ExternalEditor "app.editor.external" "Ctrl+G" "Edit the draft in $VISUAL or $EDITOR",
        SearchHistory "app.history.search" "Ctrl+R" "Search earlier prompts",
        ExpandTools "app.tools.expand" "Ctrl+O" "Show tool output in full, or compactly",
        ToggleTools "app.tools.toggleVisibility" "Ctrl+Shift+O" "Hide or show tool calls",
        ToggleThinking "app.thinking.toggle" "Ctrl+T" "Hide or show thinking",
        CycleThinking "app.thinking.cycle" "Shift+Tab" "Next thinking level",
        NextModel "app.model.cycleForward" "Ctrl+P" "Next model",
        PreviousModel "app.model.cycleBackward" "Ctrl+Shift+P" "Previous model",
        SelectModel "app.model.select" "Alt+M" "Choose a model",
        SwitchModel "app.model.selectTemporary" "Alt+P" "Choose a model",
        TogglePlan "app.plan.toggle" "Alt+Shift+P" "Turn plan mode on or off",
        Retry "app.retry" "Alt+R F5" "Retry the turn that failed",
        Agents "app.agents.hub" "Alt+A" "Show the subagents",
        NewSession "app.session.new" "" "Start a new session",
        ResumeSession "app.session.resume" "" "Resume a session",
        SessionTree "app.session.tree" "" "Show the session tree",
        ForkSession "app.session.fork" "" "Fork the session",
        PasteImage "app.clipboard.pasteImage" "Ctrl+V Alt+V" "Paste an image, or else text",
        PasteRaw "app.clipboard.pasteTextRaw" "Ctrl+Shift+V Alt+Shift+V" "Paste text without collapsing it",
        CopyLine "app.clipboard.copyLine" "Alt+Shift+L" "Copy the current line",
        CopyDraft "app.clipboard.copyPrompt" "Alt+Shift+C" "Copy the draft",
        Dictate "app.stt.toggle" "Alt+H" "Start or finish dictating",
        Redraw "app.display.reset" "Alt+L Ctrl+L" "Redraw",
    }
    Editor {
        NewLine "tui.input.newLine" "Ctrl+J Shift+Enter Alt+Enter" "New line",
        Up "tui.editor.cursorUp" "Up" "Row up, or the previous prompt",
        Down "tui.editor.cursorDown" "Down" "Row down, or the next prompt",
        Left "tui.editor.cursorLeft" "Left Ctrl+B" "Character left",
        Right "tui.editor.cursorRight" "Right Ctrl+F" "Character right",
        WordLeft "tui.editor.cursorWordLeft" "Alt+Left Ctrl+Left Alt+B" "Word left",
        WordRight "tui.editor.cursorWordRight" "Alt+Right Ctrl+Right Alt+F" "Word right",
        LineStart "tui.editor.cursorLineStart" "Home Ctrl+A" "Start of the line",
        LineEnd "tui.editor.cursorLineEnd" "End Ctrl+E" "End of the line",
        PageUp "tui.editor.pageUp" "PageUp" "Ten rows up",
        PageDown "tui.editor.pageDown" "PageDown" "Ten rows down",
        DeleteLeft "tui.editor.deleteCharBackward" "Backspace Shift+Backspace" "Delete the character to the left",
        DeleteRight "tui.editor.deleteCharForward" "Delete Ctrl+D" "Delete the character to the right",
        CutWordLeft "tui.editor.deleteWordBackward" "Ctrl+W Alt+Backspace Ctrl+Backspace" "Cut the word to the left",
        CutWordRight "tui.editor.deleteWordForward" "Alt+D Alt+Delete" "Cut the word to the right",
        CutToLineStart "tui.editor.deleteToLineStart" "Ctrl+U" "Cut to the start of the line",
        CutToLineEnd "tui.editor.deleteToLineEnd" "Ctrl+K" "Cut to the end of the line",
        Yank "tui.editor.yank" "Ctrl+Y" "Insert what was cut",
        YankOlder "tui.editor.yankPop" "Alt+Y" "Swap that for what was cut before",
        Undo "tui.editor.undo" "Ctrl+_ Ctrl+- Ctrl+/" "Undo",
    }
    List {
        Previous "tui.select.up" "Up Ctrl+P" "Previous item",
        Next "tui.select.down" "Down Ctrl+N" "Next item",
        PreviousPage "tui.select.pageUp" "PageUp" "Previous page",
        NextPage "tui.select.pageDown" "PageDown" "Next page",
        Confirm "tui.select.confirm" "Enter" "Accept",
        Cancel "tui.select.cancel" "Esc Ctrl+C" "Leave",
        Toggle "tui.select.toggle" "Space" "Tick an item, where several can be chosen",
        NextView "tui.select.nextView" "Tab Ctrl+O" "Next view",
        CopyLink "tui.select.copyLink" "Ctrl+X" "Copy the address that a dialog shows",
    }
}
