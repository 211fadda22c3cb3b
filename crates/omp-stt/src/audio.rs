//! Audio files as the model wants them: one channel at 16 kHz, in windows of up to 30 seconds.

use anyhow::{Context, Result, ensure};
use candle_transformers::models::whisper::{N_SAMPLES, SAMPLE_RATE};
use hound::{SampleFormat, WavReader};
use std::{f64::consts::PI, fs::File, io::BufReader, path::Path, process::Command};

const MAX_SECONDS: usize = 2 * 60 * 60;
/// Whisper invents words for silence, so a window that stays under this (-50 dB) is not given to it.
const SILENCE: f32 = 0.003;
/// A window ends at the quietest tenth of a second in its last five seconds, so that no word is cut.
const PAUSE: usize = SAMPLE_RATE / 10;
const PAUSE_SEARCH: usize = 5 * SAMPLE_RATE;
/// On each side of the resampler's low-pass filter.
const ZERO_CROSSINGS: f64 = 8.0;

pub fn read(path: &Path) -> Result<Vec<f32>> {
    let (samples, rate) = match WavReader::new(BufReader::new(File::open(path)?)) {
        Ok(wav) => read_wav(wav)?,
        Err(_) => (convert(path)?, SAMPLE_RATE),
    };
    ensure!(samples.len() <= MAX_SECONDS * rate, "it is longer than two hours");
    ensure!(samples.iter().all(|sample| sample.is_finite()), "it has samples that are not numbers");
    Ok(if rate == SAMPLE_RATE { samples } else { resample(&samples, rate) })
}

/// The mean of the channels, and its rate.
fn read_wav(wav: WavReader<BufReader<File>>) -> Result<(Vec<f32>, usize)> {
    let spec = wav.spec();
    let (rate, channels) = (spec.sample_rate as usize, usize::from(spec.channels));
    ensure!((1000..=768_000).contains(&rate), "its rate of {rate} Hz is not between 1 and 768 kHz");
    let full_scale = (f32::from(spec.bits_per_sample) - 1.0).exp2();
    let samples: Box<dyn Iterator<Item = hound::Result<f32>>> = match spec.sample_format {
        SampleFormat::Float => Box::new(wav.into_samples()),
        SampleFormat::Int => Box::new(wav.into_samples::<i32>().map(move |sample| Ok(sample? as f32 / full_scale))),
    };
    let mut mono = Vec::new();
    for (index, sample) in samples.take((MAX_SECONDS + 1) * rate * channels).enumerate() {
        let sample = match sample {
            // A file that was written as a stream claims more samples than it has.
            Err(hound::Error::IoError(_)) => break,
            sample => sample?,
        };
        if index.is_multiple_of(channels) {
            mono.push(0.0);
        }
        mono[index / channels] += sample / channels as f32;
    }
    Ok((mono, rate))
}

fn convert(path: &Path) -> Result<Vec<f32>> {
    let output = Command::new("ffmpeg")
        .args(["-nostdin", "-v", "error", "-protocol_whitelist", "file", "-i"])
        .arg(std::path::absolute(path)?)
        .args(["-t", &(MAX_SECONDS + 1).to_string(), "-ar", &SAMPLE_RATE.to_string(), "-ac", "1", "-f", "f32le", "-"])
        .output()
        .context("it is not a plain WAV file; install ffmpeg for other formats")?;
    ensure!(output.status.success(), "ffmpeg says: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(output.stdout.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)).collect())
}

/// Interpolates with a windowed sinc, which also removes what is too high for the new rate.
fn resample(samples: &[f32], rate: usize) -> Vec<f32> {
    let step = rate as f64 / SAMPLE_RATE as f64;
    let stretch = step.max(1.0);
    let reach = ZERO_CROSSINGS * stretch;
    let value_at = |centre: f64| {
        let near = (centre - reach).ceil() as usize..samples.len().min((centre + reach) as usize + 1);
        let weighted = near.map(|index| {
            let phase = PI * (index as f64 - centre) / stretch;
            let sinc = if phase == 0.0 { 1.0 } else { phase.sin() / phase };
            f64::from(samples[index]) * sinc * (0.5 + 0.5 * (phase / ZERO_CROSSINGS).cos())
        });
        (weighted.sum::<f64>() / stretch) as f32
    };
    (0..samples.len() * SAMPLE_RATE / rate).map(|index| value_at(index as f64 * step)).collect()
}

pub fn windows(mut rest: &[f32]) -> impl Iterator<Item = &[f32]> {
    std::iter::from_fn(move || {
        let loudness = |end: &usize| rest[end - PAUSE..*end].iter().map(|sample| sample.abs()).sum::<f32>();
        let end = if rest.len() <= N_SAMPLES {
            rest.len()
        } else {
            (N_SAMPLES - PAUSE_SEARCH..=N_SAMPLES).step_by(PAUSE).min_by(|a, b| loudness(a).total_cmp(&loudness(b)))?
        };
        rest.split_off(..end).filter(|window| !window.is_empty())
    })
}

pub fn is_silent(samples: &[f32]) -> bool {
    samples.iter().all(|sample| sample.abs() < SILENCE)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tone(hertz: f64, rate: usize) -> Vec<f32> {
        (0..rate / 10).map(|index| (2.0 * PI * hertz * index as f64 / rate as f64).sin() as f32).collect()
    }

    #[test]
    fn resampling_keeps_speech_and_drops_what_is_too_high() {
        for rate in [8000, 22_050, 48_000] {
            let (made, wanted) = (resample(&tone(440.0, rate), rate), tone(440.0, SAMPLE_RATE));
            assert_eq!(made.len(), wanted.len());
            assert!((50..1550).all(|index| (made[index] - wanted[index]).abs() < 0.01), "{rate}");
        }
        assert!(is_silent(&resample(&tone(15_000.0, 48_000), 48_000)[50..1550]));
    }

    #[test]
    fn a_window_ends_in_a_pause() {
        let mut samples = vec![0.5; 40 * SAMPLE_RATE];
        samples[27 * SAMPLE_RATE - PAUSE..27 * SAMPLE_RATE].fill(0.0);
        assert_eq!(windows(&samples).map(<[f32]>::len).collect::<Vec<_>>(), [27 * SAMPLE_RATE, 13 * SAMPLE_RATE]);
    }
}
