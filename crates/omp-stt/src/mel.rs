//! The filters that turn a spectrum into the bands that Whisper was trained on.

use candle_transformers::models::whisper::{N_FFT, SAMPLE_RATE};

/// Slaney's mel scale is linear up to this point. Above it, 27 mels multiply the frequency by 6.4.
const KNEE_HERTZ: f32 = 1000.0;
const KNEE_MELS: f32 = 15.0;

/// A row for each band: a triangle of unit area over the bins of the spectrum.
pub fn filters(bands: usize) -> Vec<f32> {
    let growth = 6.4_f32.ln() / 27.0;
    let top = KNEE_MELS + (SAMPLE_RATE as f32 / 2.0 / KNEE_HERTZ).ln() / growth;
    let edge = |index: usize| {
        let mels = top * index as f32 / (bands + 1) as f32;
        KNEE_HERTZ * if mels < KNEE_MELS { mels / KNEE_MELS } else { ((mels - KNEE_MELS) * growth).exp() }
    };
    let rows = (0..bands).flat_map(|band| {
        let (low, peak, high) = (edge(band), edge(band + 1), edge(band + 2));
        (0..=N_FFT / 2).map(move |bin| {
            let hertz = (bin * SAMPLE_RATE / N_FFT) as f32;
            let height = ((hertz - low) / (peak - low)).min((high - hertz) / (high - peak));
            height.max(0.0) * 2.0 / (high - low)
        })
    });
    rows.collect()
}
