use crate::settings::definition::settings;

const SWITCH: &[&str] = &["on", "off"];
const SHAPES: &[&str] = &["band", "box", "rule", "claude", "pi", "rail", "field", "borderless"];
const STATUS_PRESETS: &[&str] = &["default", "minimal", "compact", "full", "nerd", "ascii", "custom"];

settings! {
    THEME_DARK: String = "theme.dark", Text, r#""titanium""#, Anywhere, "The theme on a dark terminal";
    THEME_LIGHT: String = "theme.light", Text, r#""light""#, Anywhere, "The theme on a light terminal";
    SYMBOL_PRESET: String = "symbolPreset", Choice(&["unicode", "nerd", "ascii"]), r#""unicode""#, Anywhere,
        "The glyphs that the interface is drawn with; `nerd` needs a Nerd Font";
    COLOR_BLIND_MODE: bool = "colorBlindMode", Boolean, "false", Anywhere, "Show added lines in blue instead of green";
    COMPOSER_SHAPE: String = "composer.shape", Choice(SHAPES), r#""band""#, Anywhere, "The frame around the draft";
    RECALL_CLEARED_DRAFTS: bool = "composer.recallClearedDrafts", Boolean, "true", Anywhere,
        "Let Up bring back a draft that was cleared";
    AUTOCOMPLETE_MAX_VISIBLE: usize = "autocompleteMaxVisible", Number, "10", Anywhere,
        "How many completions are shown at once";
    DOUBLE_ESCAPE_ACTION: String = "doubleEscapeAction", Choice(&["rewind", "branch", "tree", "none"]), r#""rewind""#,
        Anywhere, "What Esc twice on an empty draft opens: `/branch` (also called rewind), `/tree`, or nothing";
    HIDE_THINKING_BLOCK: bool = "hideThinkingBlock", Boolean, "false", Anywhere, "Leave out the model's thinking";
    HIDE_TOOL_ACTIVITY: bool = "display.hideToolActivity", Boolean, "false", Trusted,
        "Leave out tool calls that succeed";
    STATUS_LINE_PRESET: String = "statusLine.preset", Choice(STATUS_PRESETS), r#""default""#, Anywhere,
        "What the status line shows; `custom` takes the two lists of segments";
    STATUS_LINE_LEFT: Vec<String> = "statusLine.leftSegments", List, r#"["model", "mode", "path", "git"]"#, Anywhere,
        "The left side of a custom status line";
    STATUS_LINE_RIGHT: Vec<String> = "statusLine.rightSegments", List, r#"["context_pct", "cache_hit", "cost"]"#,
        Anywhere, "The right side of a custom status line";
    SHOW_IMAGES: bool = "terminal.showImages", Boolean, "true", Anywhere, "Show images where the terminal can";
    MAX_IMAGE_COLUMNS: usize = "tui.maxInlineImageColumns", Number, "100", Anywhere, "How wide an image may be shown";
    MAX_IMAGE_ROWS: usize = "tui.maxInlineImageRows", Number, "20", Anywhere, "How high an image may be shown";
    HYPERLINKS: String = "tui.hyperlinks", Choice(&["auto", "always", "off"]), r#""auto""#, Anywhere,
        "Make links clickable instead of spelling out their targets";
    COMPLETION_NOTIFY: String = "completion.notify", Choice(SWITCH), r#""on""#, Anywhere,
        "Notify when a long turn ends";
    ASK_NOTIFY: String = "ask.notify", Choice(SWITCH), r#""on""#, Anywhere,
        "Notify when a long turn stops for a question";
    STARTUP_QUIET: bool = "startup.quiet", Boolean, "false", Anywhere, "Start without the greeting";
}
