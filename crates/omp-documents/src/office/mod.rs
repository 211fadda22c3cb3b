//! Word, PowerPoint and Excel files, which are zips of XML.

mod prose;
mod workbook;

pub use workbook::workbook;

use crate::archive::read_at_most;
use anyhow::{Context, Result};
use prose::{Styles, attribute, elements};
use roxmltree::Document;
use std::io::Cursor;
use zip::ZipArchive;

/// For all of the parts that are read, together. Parsed, they take several times as much.
const MAX_XML_BYTES: u64 = 32 << 20;

type Zip<'a> = ZipArchive<Cursor<&'a [u8]>>;

fn unzip(bytes: &[u8]) -> Result<Zip<'_>> {
    ZipArchive::new(Cursor::new(bytes)).context("it is damaged, has a password, or is in an older format")
}

struct Package<'a> {
    zip: Zip<'a>,
    room: u64,
}

struct Relation {
    id: String,
    kind: String,
    part: String,
}

impl<'a> Package<'a> {
    fn open(bytes: &'a [u8]) -> Result<Self> {
        Ok(Self { zip: unzip(bytes)?, room: MAX_XML_BYTES })
    }

    /// `read` of the part's XML, or `None` if there is no such part.
    fn part<T>(&mut self, name: &str, read: impl FnOnce(&Document<'_>) -> T) -> Result<Option<T>> {
        let Some(index) = self.zip.index_for_name(name) else { return Ok(None) };
        let file = self.zip.by_index(index)?;
        let size = file.size();
        let bytes = read_at_most(file, size, self.room)?;
        let bytes = bytes.with_context(|| format!("it unpacks to more than {} MiB of XML", MAX_XML_BYTES >> 20))?;
        self.room -= bytes.len() as u64;
        let text = omp_core::text::decode(&bytes);
        let xml = Document::parse(&text).with_context(|| format!("its part {name} is damaged"))?;
        Ok(Some(read(&xml)))
    }

    /// The parts that a part refers to.
    fn relations(&mut self, name: &str) -> Result<Vec<Relation>> {
        let (folder, file) = name.rsplit_once('/').unwrap_or(("", name));
        let listing = format!("{folder}/_rels/{file}.rels");
        let found = self.part(listing.trim_start_matches('/'), |xml| {
            let relations = elements(xml.root(), "Relationship").filter_map(|node| {
                let path = std::path::Path::new("/").join(folder).join(attribute(node, "Target")?);
                Some(Relation {
                    id: attribute(node, "Id")?.to_owned(),
                    kind: attribute(node, "Type")?.rsplit('/').next()?.to_owned(),
                    part: omp_core::fs::normalize(&path).to_str()?.trim_start_matches('/').to_owned(),
                })
            });
            relations.collect::<Vec<_>>()
        })?;
        Ok(found.unwrap_or_default())
    }

    fn main_part(&mut self) -> Result<String> {
        let main = self.relations("")?.into_iter().find(|relation| relation.kind == "officeDocument");
        Ok(main.context("it is a zip, but no Office file")?.part)
    }

    fn markdown(&mut self, name: &str, styles: &Styles) -> Result<String> {
        self.part(name, |xml| prose::markdown(xml.root(), styles))?
            .with_context(|| format!("its part {name} is missing"))
    }

    /// The text of the related parts of one kind, under a heading; nothing if they have none.
    fn annex(&mut self, relations: &[Relation], kind: &str, heading: &str) -> Result<String> {
        let mut text = String::new();
        for relation in relations.iter().filter(|relation| relation.kind == kind) {
            text += &self.markdown(&relation.part, &Styles::default())?;
        }
        Ok(if text.is_empty() { text } else { format!("{heading}\n\n{text}") })
    }
}

pub fn document(bytes: &[u8]) -> Result<String> {
    let mut package = Package::open(bytes)?;
    let main = package.main_part()?;
    let relations = package.relations(&main)?;
    let part_of = |kind: &str| relations.iter().find(|relation| relation.kind == kind).map_or("", |it| &it.part);
    let mut styles = package.part(part_of("styles"), prose::styles)?.unwrap_or_default();
    styles.starts = package.part(part_of("numbering"), prose::list_starts)?.unwrap_or_default();
    let mut text = package.markdown(&main, &styles)?;
    for (kind, heading) in [("footnotes", "## Footnotes"), ("endnotes", "## Endnotes"), ("comments", "## Comments")] {
        text += &package.annex(&relations, kind, heading)?;
    }
    Ok(text)
}

pub fn slides(bytes: &[u8]) -> Result<String> {
    let mut package = Package::open(bytes)?;
    let main = package.main_part()?;
    let relations = package.relations(&main)?;
    // The order is that of this list, not that of the slides' file names. Of two `id`s, the prefixed one is the link.
    let order = package.part(&main, |xml| {
        let links = elements(xml.root(), "sldId").filter_map(|node| {
            let link = node.attributes().find(|found| found.name() == "id" && found.namespace().is_some())?;
            Some(link.value().to_owned())
        });
        links.collect::<Vec<_>>()
    })?;
    let mut text = String::new();
    for (nth, id) in order.unwrap_or_default().iter().enumerate() {
        let slide = relations.iter().find(|relation| relation.id == *id).context("a slide is missing")?;
        text += &format!("## Slide {}\n\n{}", nth + 1, package.markdown(&slide.part, &Styles::default())?);
        let related = package.relations(&slide.part)?;
        text += &package.annex(&related, "notesSlide", "### Notes")?;
    }
    Ok(text)
}
