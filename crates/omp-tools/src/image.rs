//! Images, made fit for every provider as they enter the conversation.

use ::image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, codecs::jpeg::JpegEncoder};
use anyhow::{Context, Result, bail};
use base64::{Engine, engine::general_purpose::STANDARD};
use omp_core::Content;
use std::io::Cursor;

/// The longest side that providers take in a request with many images.
const MAX_SIDE: u32 = 2000;
const MAX_BYTES: usize = 1 << 20;
const MAX_PIXELS: u64 = 100_000_000;
const JPEG_QUALITY: u8 = 80;

fn format_of(bytes: &[u8]) -> Option<ImageFormat> {
    let supported = [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::Gif, ImageFormat::WebP];
    ::image::guess_format(bytes).ok().filter(|format| supported.contains(format))
}

/// Whether `bytes` start like a PNG, JPEG, GIF or WebP file.
pub fn is_image(bytes: &[u8]) -> bool {
    format_of(bytes).is_some()
}

/// [`to_content`] for an image that is a block already. Other blocks pass through.
pub fn fit(block: Content) -> Result<Content> {
    match block {
        Content::Image { data, .. } => to_content(STANDARD.decode(data.trim()).context("The image is not base64")?),
        other => Ok(other),
    }
}

/// The image as a block: untouched if it is small, else shrunk, which can take a second of CPU time.
pub fn to_content(bytes: Vec<u8>) -> Result<Content> {
    let format = format_of(&bytes).context("It is not a PNG, JPEG, GIF or WebP image")?;
    let reader = ImageReader::with_format(Cursor::new(bytes.as_slice()), format);
    let mut decoder = reader.into_decoder().context("The image is damaged")?;
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) > MAX_PIXELS {
        bail!("The image has {width}x{height} pixels; the limit is {} million", MAX_PIXELS / 1_000_000);
    }
    let orientation = decoder.orientation().ok();
    // A small one is decoded too: a provider would refuse every later request for one damaged image.
    let mut image = DynamicImage::from_decoder(decoder).context("The image is damaged")?;
    if width.max(height) <= MAX_SIDE && bytes.len() <= MAX_BYTES {
        return Ok(block(&bytes, format));
    }
    if let Some(orientation) = orientation {
        image.apply_orientation(orientation);
    }
    let mut side = width.max(height).min(MAX_SIDE);
    loop {
        if image.width().max(image.height()) > side {
            image = image.thumbnail(side, side);
        }
        let mut encoded = Vec::new();
        if format != ImageFormat::Jpeg {
            image.write_to(&mut Cursor::new(&mut encoded), ImageFormat::Png)?;
            if encoded.len() <= MAX_BYTES {
                return Ok(block(&encoded, ImageFormat::Png));
            }
            encoded.clear();
        }
        image.to_rgb8().write_with_encoder(JpegEncoder::new_with_quality(&mut encoded, JPEG_QUALITY))?;
        if encoded.len() <= MAX_BYTES {
            return Ok(block(&encoded, ImageFormat::Jpeg));
        }
        side = side * 3 / 4;
    }
}

fn block(bytes: &[u8], format: ImageFormat) -> Content {
    Content::Image { data: STANDARD.encode(bytes), mime_type: format.to_mime_type().to_owned() }
}
