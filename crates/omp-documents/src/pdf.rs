//! PDF.

use crate::converted::ensure_convertible;
use anyhow::{Result, bail};
use pdf_inspector::{MarkdownOptions, PdfOptions, PdfType};

const MAX_PAGES: u32 = 1000;
const MAX_LISTED_PAGES: usize = 20;

/// The text of a PDF, with its page numbers and a note on what is missing. This blocks.
pub fn pdf_to_markdown(bytes: &[u8]) -> Result<String> {
    ensure_convertible(bytes.len() as u64)?;
    let pages = pdf_inspector::detect_pdf_mem(bytes)?.page_count;
    if pages > MAX_PAGES {
        bail!("it has {pages} pages, and the limit is {MAX_PAGES}; take a part with pdftotext -f N -l M");
    }
    let options = MarkdownOptions { include_page_numbers: true, ..MarkdownOptions::default() };
    let pdf = pdf_inspector::process_pdf_mem_with_options(bytes, PdfOptions::new().markdown(options.clone()))?;
    let markdown = match pdf.markdown {
        // A few lines beside a picture, as on a receipt, are taken for a scan and not extracted.
        None if matches!(pdf.pdf_type, PdfType::ImageBased) => {
            Some(pdf_inspector::to_markdown_from_items(pdf_inspector::extract_text_with_positions_mem(bytes)?, options))
        }
        markdown => markdown,
    };
    let Some(text) = markdown.filter(|text| !text.trim().is_empty()) else {
        bail!("it has no text that can be extracted; a scan needs OCR, or pdftoppm to see its pages as images");
    };
    if pdf.pages_needing_ocr.is_empty() {
        return Ok(text);
    }
    let listed: Vec<String> = pdf.pages_needing_ocr.iter().take(MAX_LISTED_PAGES).map(u32::to_string).collect();
    let more = if pdf.pages_needing_ocr.len() > listed.len() { " and more" } else { "" };
    Ok(format!("[Text may be missing from pages that look scanned: {}{more}]\n\n{text}", listed.join(", ")))
}
