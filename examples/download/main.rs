//! Saves a file from a server on loopback that keeps dropping the connection.
//!
//! `cargo run --example download -- <path>` saves it there, and not in a temporary directory.

mod server;

use indicatif::{ProgressBar, ProgressStyle};
use retry_core::{Jitter, Policy, Retry, http};
use std::{io::Write, path::Path, time::Duration};
use tempfile::NamedTempFile;

/// Nothing appears at `path` until the file is whole. After an error, the part is removed.
async fn save(
    retry: &Retry<http::Error>,
    url: &str,
    path: &Path,
    bar: &ProgressBar,
) -> anyhow::Result<()> {
    // A timeout on the whole request would cut a large file off. This one ends a silence.
    let client =
        reqwest::Client::builder().read_timeout(Duration::from_secs(30)).no_proxy().build()?;
    // In the same directory, because only a rename within one file system is atomic.
    let mut part = NamedTempFile::new_in(std::path::absolute(path)?.parent().unwrap_or(path))?;
    let mut response = http::download(retry, client.get(url)).await?;
    response.content_length().inspect(|length| bar.set_length(*length));
    while let Some(chunk) = response.chunk().await.map_err(http::Error::from)? {
        part.write_all(&chunk)?;
        bar.inc(chunk.len() as u64);
    }
    part.as_file().sync_all()?;
    part.persist(path)?;
    Ok(())
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let (server, directory) = (server::start(true), tempfile::tempdir()?);
    let path = std::env::args_os().nth(1).map_or(directory.path().join("file.bin"), Into::into);
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}")?;
    let bar = ProgressBar::no_length().with_style(style);
    let printer = bar.clone();
    let retry =
        Retry::http(Policy::new().base_delay(Duration::from_millis(200)).jitter(Jitter::Equal))
            .on_retry(move |event| {
                let position = printer.position();
                printer.suspend(|| println!("at byte {position}: {event}"));
            });

    save(&retry, &server.url, &path, &bar).await?;
    bar.finish();
    println!("saved {} bytes to {}", path.metadata()?.len(), path.display());
    Ok(())
}

#[tokio::test]
async fn the_file_is_put_in_place_only_when_it_is_whole() {
    let (retry, bar) =
        (Retry::http(Policy::new().base_delay(Duration::ZERO)), ProgressBar::hidden());
    for has_etag in [true, false] {
        let (server, directory) = (server::start(has_etag), tempfile::tempdir().unwrap());
        let path = directory.path().join("file.bin");
        assert_eq!(save(&retry, &server.url, &path, &bar).await.is_ok(), has_etag);
        assert_eq!(directory.path().read_dir().unwrap().count(), usize::from(has_etag));
        assert!(std::fs::read(path).ok() == has_etag.then(server::file));
    }
}
