use crate::{project, zipped};

const RELATIONS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

/// Each gets the id `rN`, from 0.
fn relations(parts: &[(&str, &str)]) -> String {
    let mut xml = "<Relationships>".to_owned();
    for (n, (kind, part)) in parts.iter().enumerate() {
        xml += &format!(r#"<Relationship Id="r{n}" Type="{RELATIONS}/{kind}" Target="{part}"/>"#);
    }
    xml + "</Relationships>"
}

#[tokio::test]
async fn a_document_keeps_its_headings_lists_and_tables() {
    let body = r#"<w:document xmlns:w="w"><w:body>
        <w:p><w:pPr><w:pStyle w:val="Titre2"/></w:pPr><w:r><w:t>Fish &amp; </w:t></w:r><w:r><w:t>chips</w:t></w:r></w:p>
        <w:p><w:pPr><w:numPr/></w:pPr><w:del><w:r><w:delText>old</w:delText></w:r></w:del><w:r><w:t>new</w:t></w:r></w:p>
        <w:tbl><w:tr><w:tc><w:tcPr><w:gridSpan w:val="2"/></w:tcPr><w:p><w:t>a</w:t></w:p><w:p><w:t>b</w:t></w:p></w:tc></w:tr></w:tbl></w:body></w:document>"#;
    let styles =
        r#"<w:styles xmlns:w="w"><w:style w:styleId="Titre2"><w:name w:val="heading 2"/></w:style></w:styles>"#;
    let project = project();
    let parts = [
        ("_rels/.rels", &*relations(&[("officeDocument", "word/document.xml")])),
        ("word/_rels/document.xml.rels", &*relations(&[("styles", "styles.xml")])),
        ("word/document.xml", body),
        ("word/styles.xml", styles),
    ];
    project.put("a.docx", zipped(&parts));
    assert_eq!(project.read("a.docx").await.unwrap(), "## Fish & chips\n\n- new\n\n| a<br>b |  |\n|---|---|\n");
    project.put("a.docx", "not a zip");
    assert!(project.read("a.docx").await.unwrap_err().contains("damaged"));
}

#[tokio::test]
async fn slides_come_in_their_shown_order_with_notes() {
    let project = project();
    let parts = [
        ("_rels/.rels", &*relations(&[("officeDocument", "/ppt/p.xml")])),
        ("ppt/p.xml", r#"<p xmlns:r="r"><sldId id="9" r:id="r1"/><sldId id="8" r:id="r0"/></p>"#),
        ("ppt/_rels/p.xml.rels", &*relations(&[("slide", "s/1.xml"), ("slide", "s/2.xml")])),
        ("ppt/s/1.xml", "<s><p><t>last</t></p></s>"),
        ("ppt/s/2.xml", "<s><p><t>first</t></p></s>"),
        ("ppt/s/_rels/2.xml.rels", &*relations(&[("notesSlide", "../n.xml")])),
        ("ppt/n.xml", r#"<n><p><t>smile</t></p><p><fld type="slidenum"><t>1</t></fld></p></n>"#),
    ];
    project.put("a.pptx", zipped(&parts));
    let text = "## Slide 1\n\nfirst\n\n### Notes\n\nsmile\n\n## Slide 2\n\nlast\n";
    assert_eq!(project.read("a.pptx").await.unwrap(), text);
}

#[tokio::test]
async fn cells_keep_their_place_and_dates_are_dates() {
    let book = format!(
        r#"<workbook xmlns:r="{RELATIONS}"><sheets><sheet name="S" sheetId="1" r:id="r0"/></sheets></workbook>"#
    );
    let sheet = r#"<worksheet><sheetData><row r="1"><c r="A1" t="inlineStr"><is><t>day</t></is></c><c r="B1"><f>1+2</f><v/></c></row>
        <row r="900000"><c r="B900000" s="1"><v>45292</v></c><c r="C900000"><v>1.5</v></c></row></sheetData></worksheet>"#;
    let project = project();
    let parts = [
        ("_rels/.rels", &*relations(&[("officeDocument", "xl/workbook.xml")])),
        ("xl/workbook.xml", book.as_str()),
        ("xl/_rels/workbook.xml.rels", &*relations(&[("worksheet", "worksheets/sheet1.xml")])),
        ("xl/styles.xml", r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>"#),
        ("xl/worksheets/sheet1.xml", sheet),
    ];
    project.put("a.xlsx", zipped(&parts));
    let text = "## S\n\n| row | A | B | C |\n|---|---|---|---|\n| 1 | day | =1+2 |\n| 900000 |  | 2024-01-01 | 1.5 |\n";
    assert_eq!(project.read("a.xlsx").await.unwrap(), text);
}

fn pdf(content: &str) -> String {
    let stream = format!("<< /Length {} >>\nstream\n{content}\nendstream", content.len());
    let objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 4 0 R /Resources << /Font << /F 5 0 R >> >> >>",
        stream.as_str(),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    ];
    let (mut file, mut index) = ("%PDF-1.4\n".to_owned(), "xref\n0 6\n0000000000 65535 f \n".to_owned());
    for (nth, object) in objects.iter().enumerate() {
        index += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{} 0 obj\n{object}\nendobj\n", nth + 1);
    }
    format!("{file}{index}trailer\n<< /Size 6 /Root 1 0 R >>\nstartxref\n{}\n%%EOF\n", file.len())
}

#[tokio::test]
async fn a_pdf_gives_its_text_or_says_that_it_has_none() {
    let project = project();
    project.put("a.pdf", pdf("BT /F 12 Tf 72 700 Td (The invoice is due in March.) Tj ET"));
    assert!(project.read("a.pdf").await.unwrap().contains("The invoice is due in March."));
    assert!(omp_documents::pdf_to_markdown(pdf("0 0 9 9 re f").as_bytes()).unwrap_err().to_string().contains("OCR"));
    std::fs::File::create(project.path("huge.pdf")).unwrap().set_len(65 << 20).unwrap();
    assert!(project.read("huge.pdf").await.unwrap_err().contains("64 MiB"));
}

#[tokio::test]
async fn a_numbered_list_keeps_its_numbers() {
    let item = |depth: u8| format!(r#"<p><pPr><numPr><ilvl val="{depth}"/><numId val="7"/></numPr></pPr><t>x</t></p>"#);
    let styled = r#"<p><pPr><pStyle val="Steps"/></pPr><t>x</t></p>"#;
    let body = format!("<document>{}{styled}{}</document>", [0, 1, 1, 2].map(item).concat(), item(1));
    let numbering = r#"<numbering><abstractNum abstractNumId="1">
        <lvl ilvl="0"><start val="3"/><numFmt val="decimal"/></lvl><lvl ilvl="1"><numFmt val="decimal"/></lvl>
        <lvl ilvl="2"><numFmt val="bullet"/></lvl></abstractNum><num numId="7"><abstractNumId val="1"/></num></numbering>"#;
    let parts = [
        ("_rels/.rels", &*relations(&[("officeDocument", "d.xml")])),
        ("_rels/d.xml.rels", &*relations(&[("styles", "s.xml"), ("numbering", "n.xml")])),
        ("d.xml", &body),
        ("s.xml", r#"<styles><style styleId="Steps"><pPr><numPr><numId val="7"/></numPr></pPr></style></styles>"#),
        ("n.xml", numbering),
    ];
    let project = project();
    project.put("a.docx", zipped(&parts));
    assert_eq!(project.read("a.docx").await.unwrap(), "3. x\n\n   1. x\n\n   2. x\n\n- x\n\n4. x\n\n   1. x\n");
}
