//! Downloads from a real nginx, through a proxy that cuts connections.

use super::*;
use common::nginx::Nginx;
use ring::digest::{SHA256, digest};
use std::{fs, io::Write, path::PathBuf};

const LENGTH: usize = 2 << 20;

/// `/latest` changes its target once the file `released` exists.
const LOCATIONS: &str = r#"
location /gzip/ { alias ./; gzip on; gzip_types *; }
location /precompressed/ { alias ./; gzip_static always; }
location /proxied/ { proxy_pass http://127.0.0.1:$port/; }
location /unframed/ {
    proxy_pass http://127.0.0.1:$port/;
    chunked_transfer_encoding off;
    # The filter removes `Content-Length` from a 200, and makes the `ETag` weak.
    sub_filter "no such text" "";
    sub_filter_types *;
    sub_filter_last_modified on;
}
location = /latest {
    if (-f $document_root/released) { return 302 /v2; }
    return 302 /v1?signature=$request_id;
}
"#;

/// It serves `v1` and `v2`, which have one length and one mtime, and so one `ETag`.
async fn start_nginx() -> Nginx {
    let nginx = Nginx::start(LOCATIONS).await;
    write_file(nginx.get_path("v1"), &file(LENGTH, 1), 0);
    write_file(nginx.get_path("v2"), &file(LENGTH, 2), 0);
    nginx
}

impl Nginx {
    async fn proxy(
        &self,
        cut_count: u32,
        on_connect: impl Fn(u32) + Send + 'static,
    ) -> (String, Arc<AtomicU32>) {
        start_cutting_proxy(self.address.to_string(), cut_count, on_connect).await
    }
}

/// Replaces the file atomically, with an mtime that lies `seconds` after a fixed one.
fn write_file(path: PathBuf, content: &[u8], seconds: u64) {
    let mut staged = tempfile::NamedTempFile::new_in(path.parent().unwrap()).unwrap();
    staged.write_all(content).unwrap();
    let modified = SystemTime::UNIX_EPOCH + Duration::from_secs(1_700_000_000 + seconds);
    staged.as_file().set_modified(modified).unwrap();
    staged.persist(path).unwrap();
}

fn compute_checksum(bytes: &[u8]) -> String {
    format!("{:?}", digest(&SHA256, bytes))
}

async fn assert_download(request: RequestBuilder, expected: &[u8]) {
    let (bytes, error) = read(&create_fast_retry(3), request).await;
    assert_eq!((error, compute_checksum(&bytes)), (None, compute_checksum(expected)));
}

/// The download fails with a part of `v1`, and an outer retry then gets the whole of `v2`.
async fn assert_restart(url: &str) {
    let (retry, errors) = (create_fast_retry(3), &mut Vec::new());
    let bytes = retry_core::retrying!(
        with = retry,
        on_retry = |event| errors.push(event.error().unwrap().to_string()),
        async || Ok::<_, http::Error>(http::download(&retry, get(url)).await?.bytes().await?)
    );
    assert_eq!(compute_checksum(&bytes.await.unwrap()), compute_checksum(&file(LENGTH, 2)));
    assert!(errors.len() == 1 && errors[0].ends_with("the file has changed"), "{errors:?}");
}

#[tokio::test]
async fn static_files_gzip_and_proxy_pass() {
    let nginx = start_nginx().await;
    for path in ["v1", "gzip/v1", "proxied/v1", "latest"] {
        let (url, connection_count) = nginx.proxy(u32::MAX, |_| ()).await;
        assert_download(get(&format!("{url}/{path}")), &file(LENGTH, 1)).await;
        assert!(connection_count.load(SeqCst) > 10, "{path}");
    }
}

#[tokio::test]
async fn a_response_that_ends_with_its_connection_is_never_a_short_file() {
    let nginx = start_nginx().await;
    let (url, _) = nginx.proxy(1, |_| ()).await;
    let request = get(&format!("{url}/unframed/v1"));
    let head = http::open(get(&format!("http://{}/unframed/v1", nginx.address))).await.unwrap();
    assert!(head.content_length().is_none() && !head.headers().contains_key("transfer-encoding"));
    assert_download(request, &file(LENGTH, 1)).await;
}

#[tokio::test]
async fn a_precompressed_file() {
    let (nginx, content) = (start_nginx().await, file(LENGTH / 4, 3).repeat(2));
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(&content).unwrap();
    let compressed = encoder.finish().unwrap();
    write_file(nginx.get_path("v3.gz"), &compressed, 0);
    let start_proxy =
        async |cut_count| format!("{}/precompressed/v3", nginx.proxy(cut_count, |_| ()).await.0);

    assert_download(get(&start_proxy(0).await), &content).await;
    // Positions in the decompressed bytes mean nothing to the server.
    let (bytes, error) = read(&create_fast_retry(3), get(&start_proxy(1).await)).await;
    assert!(content.starts_with(&bytes) && error.unwrap().contains("cannot be resumed"));
    assert_download(build_client(client().no_gzip()).get(start_proxy(u32::MAX).await), &compressed)
        .await;
}

#[tokio::test]
async fn the_callers_own_range_and_if_range() {
    let (nginx, content) = (start_nginx().await, file(LENGTH, 1));
    let head = http::open(get(&format!("http://{}/v1", nginx.address))).await.unwrap();
    let current = head.headers()["etag"].to_str().unwrap();
    for (tag, expected) in [(current, &content[1000..1_500_000]), ("\"stale\"", &content[..])] {
        let (url, connection_count) = nginx.proxy(u32::MAX, |_| ()).await;
        let request = get(&format!("{url}/v1")).header("range", "bytes=1000-1499999");
        assert_download(request.header("if-range", tag), expected).await;
        assert!(connection_count.load(SeqCst) > 5);
    }
}

#[tokio::test]
async fn a_redirect_whose_target_changes() {
    let nginx = start_nginx().await;
    let start_proxy = async || {
        let flag = nginx.get_path("released");
        _ = fs::remove_file(&flag);
        let release = move |index| _ = (index == 4).then(|| fs::write(&flag, "").unwrap());
        format!("{}/latest", nginx.proxy(u32::MAX, release).await.0)
    };
    assert_restart(&start_proxy().await).await;

    // Only the URL shows this change, because the overlap is the same in both files.
    let mut similar = file(LENGTH, 1);
    similar[0] ^= 1;
    write_file(nginx.get_path("v2"), &similar, 0);
    let (_, error) = read(&create_fast_retry(3), get(&start_proxy().await)).await;
    assert!(error.unwrap().ends_with("the file has changed"));
}

#[tokio::test]
async fn a_file_that_is_replaced_in_mid_transfer() {
    // With the same mtime, only the overlap shows the change.
    for seconds in [1, 0] {
        let nginx = start_nginx().await;
        let path = nginx.get_path("v1");
        let replace = move |index| {
            if index == 3 {
                write_file(path.clone(), &file(LENGTH, 2), seconds);
            }
        };
        assert_restart(&format!("{}/v1", nginx.proxy(u32::MAX, replace).await.0)).await;
    }
}

#[tokio::test]
async fn a_restart_fails_no_download_under_the_readmes_retry() {
    let (retry, ..) = include!("../../../protection/production/readme.rs");
    let retry_count = Arc::new(AtomicU32::new(0));
    let counter = retry_count.clone();
    let retry = retry.on_retry(move |_| _ = counter.fetch_add(1, SeqCst));
    let mut nginx = Nginx::start("limit_rate 500k;").await;
    write_file(nginx.get_path("v1"), &file(LENGTH / 2, 1), 0);
    let (url, client) = (format!("http://{}/v1", nginx.address), build_client(client()));
    let mut responses = Vec::new();
    for _ in 0..40 {
        responses.push(http::download(&retry, client.get(&url)).await.unwrap());
    }
    nginx.kill();
    let downloads =
        tokio::task::JoinSet::from_iter(responses.into_iter().map(reqwest::Response::bytes));
    tokio::time::sleep(Duration::from_millis(2500)).await;
    nginx.restart().await;
    let expected = file(LENGTH / 2, 1);
    assert!(downloads.join_all().await.into_iter().all(|bytes| bytes.unwrap() == expected));
    assert!(retry_count.load(SeqCst) >= 80);
}
