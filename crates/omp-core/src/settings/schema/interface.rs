use crate::settings::definition::settings;

settings! {
    THEME_DARK: String = "theme.dark", Text, r#""titanium""#, Anywhere, "The theme on a dark terminal";
    THEME_LIGHT: String = "theme.light", Text, r#""light""#, Anywhere, "The theme on a light terminal";
}
