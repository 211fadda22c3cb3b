//! Markdown tables.

pub fn row(cells: &[String]) -> String {
    let mut row = "|".to_owned();
    for cell in cells {
        row.extend([" ", cell.replace('|', "\\|").replace('\r', "").replace('\n', "<br>").as_str(), " |"]);
    }
    row + "\n"
}

pub fn heading(cells: &[String]) -> String {
    format!("{}|{}\n", row(cells), "---|".repeat(cells.len()))
}
