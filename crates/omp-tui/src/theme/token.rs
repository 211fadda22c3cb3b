use super::palette::Hue;

macro_rules! tokens {
    ($($token:ident $name:literal $hue:ident,)*) => {
        /// A role that a theme gives a colour.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Token { $($token,)* }

        /// Each token in order, with its name in theme files and its hue in the built-in themes.
        pub(super) const TOKENS: &[(&str, Hue)] = &[$(($name, Hue::$hue),)*];
    };
}

tokens! {
    Accent "accent" Blue,
    Border "border" Faint,
    BorderAccent "borderAccent" Blue,
    BorderMuted "borderMuted" Faint,
    Success "success" Green,
    Error "error" Red,
    Warning "warning" Yellow,
    Muted "muted" Muted,
    Dim "dim" Dim,
    Text "text" Default,
    ThinkingText "thinkingText" Muted,
    SelectedBg "selectedBg" Raised,
    UserMessageBg "userMessageBg" Raised,
    UserMessageText "userMessageText" Default,
    CustomMessageText "customMessageText" Muted,
    CustomMessageLabel "customMessageLabel" Purple,
    ToolPendingBg "toolPendingBg" Surface,
    ToolSuccessBg "toolSuccessBg" GreenSurface,
    ToolErrorBg "toolErrorBg" RedSurface,
    ToolTitle "toolTitle" Default,
    ToolOutput "toolOutput" Muted,
    MdHeading "mdHeading" Blue,
    MdLink "mdLink" Blue,
    MdLinkUrl "mdLinkUrl" Dim,
    MdCode "mdCode" Cyan,
    MdCodeBlock "mdCodeBlock" Default,
    MdCodeBlockBorder "mdCodeBlockBorder" Dim,
    MdQuote "mdQuote" Muted,
    MdQuoteBorder "mdQuoteBorder" Faint,
    MdHr "mdHr" Faint,
    MdListBullet "mdListBullet" Dim,
    ToolDiffAdded "toolDiffAdded" Green,
    ToolDiffRemoved "toolDiffRemoved" Red,
    ToolDiffContext "toolDiffContext" Muted,
    SyntaxComment "syntaxComment" Dim,
    SyntaxKeyword "syntaxKeyword" Purple,
    SyntaxFunction "syntaxFunction" Blue,
    SyntaxVariable "syntaxVariable" Default,
    SyntaxString "syntaxString" Green,
    SyntaxNumber "syntaxNumber" Orange,
    SyntaxType "syntaxType" Yellow,
    SyntaxOperator "syntaxOperator" Cyan,
    SyntaxPunctuation "syntaxPunctuation" Muted,
    ThinkingOff "thinkingOff" Dim,
    ThinkingMinimal "thinkingMinimal" Muted,
    ThinkingLow "thinkingLow" Cyan,
    ThinkingMedium "thinkingMedium" Blue,
    ThinkingHigh "thinkingHigh" Purple,
    ThinkingXhigh "thinkingXhigh" Orange,
    ThinkingMax "thinkingMax" Red,
    BashMode "bashMode" Yellow,
    StatusLineSep "statusLineSep" Faint,
    StatusLineModel "statusLineModel" Default,
    StatusLinePath "statusLinePath" Muted,
    StatusLineGitClean "statusLineGitClean" Muted,
    StatusLineGitDirty "statusLineGitDirty" Yellow,
    StatusLineContext "statusLineContext" Muted,
    StatusLineSpend "statusLineSpend" Muted,
    StatusLineCost "statusLineCost" Muted,
}
