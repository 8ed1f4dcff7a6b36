//! Faults that last or lie on our side: one attempt, no outage, and a message that names them.

mod common;

use common::{flaky_server::*, *};
use retry_core::http;
use std::{error::Error, sync::Arc, time::Duration};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_rustls::TlsAcceptor;

fn assert_permanent<T: std::fmt::Debug>(
    observed: &ObservedRetry,
    reply: Result<T, http::Error>,
    cause: &str,
) {
    let error = reply.unwrap_err();
    assert!(error.to_string().ends_with(cause), "{}", format_error(&error));
    assert!(!error.is_transient() && !error.is_outage() && !error.is_turned_away());
    assert_eq!((observed.retries(), observed.is_closed()), (0, true));
}

async fn check(request: impl AsyncFn() -> reqwest::RequestBuilder, cause: &str) {
    let observed = ObservedRetry::new(1);
    assert_permanent(
        &observed,
        observed.retry.run_async(async || http::send(request().await).await).await,
        cause,
    );
}

fn format_error(error: &dyn Error) -> String {
    format!("{error} {error:?} {}", error.source().map(format_error).unwrap_or_default())
}

/// A TLS server with a self-signed certificate, which answers any request with `reply`.
async fn tls_server(reply: &'static str) -> (String, reqwest::Certificate) {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    serve_tls(made.cert.der().clone(), &made.signing_key, reply).await
}

async fn serve_tls(
    certificate: rustls::pki_types::CertificateDer<'static>,
    key: &rcgen::KeyPair,
    reply: &'static str,
) -> (String, reqwest::Certificate) {
    let key = key.serialize_der().try_into().unwrap();
    let config = rustls::ServerConfig::builder_with_provider(crypto().into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let acceptor = TlsAcceptor::from(Arc::new(
        config.with_single_cert(vec![certificate.clone()], key).unwrap(),
    ));
    let address = listen(move |connection| {
        let accepting = acceptor.accept(connection);
        async move { answer(accepting.await?, reply).await }
    });
    (format!("https://{}", address.await), reqwest::Certificate::from_der(&certificate).unwrap())
}

async fn answer(
    mut connection: impl AsyncReadExt + AsyncWriteExt + Unpin,
    reply: &str,
) -> std::io::Result<()> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        head.push(connection.read_u8().await?);
    }
    connection.write_all(reply.as_bytes()).await?;
    connection.shutdown().await
}

#[tokio::test]
async fn a_certificate_that_is_rejected() {
    let (url, _) = tls_server("").await;
    check(async || client().build().unwrap().get(&url), "a certificate was rejected").await;
}

#[tokio::test]
async fn a_proxy_that_requires_authentication() {
    let reply = "HTTP/1.1 407 Proxy Authentication Required\r\ncontent-length: 0\r\n\r\n";
    let proxy = format!("http://{}", listen(|connection| answer(connection, reply)).await);
    let client = client().proxy(reqwest::Proxy::all(proxy).unwrap()).build().unwrap();
    check(
        async || client.get("https://service.invalid"),
        "the proxy requires authentication (407)",
    )
    .await;
    check(async || client.get("http://service.invalid"), "407 Proxy Authentication Required").await;
}

#[tokio::test]
async fn a_whole_body_that_is_not_gzip_and_one_that_is_cut() {
    let server = FlakyServer::start([Reply::Full(
        200,
        &[("content-encoding", "gzip")],
        "plain text, not gzip",
    )]);
    let client = client().build().unwrap();
    check(async || client.get(&server.url), "the response could not be decompressed").await;

    let cut = "HTTP/1.1 200 OK\r\ncontent-encoding: gzip\r\ncontent-length: 99\r\n\r\n\x1f";
    let url = format!("http://{}", listen(|connection| answer(connection, cut)).await);
    assert!(http::send(client.get(url)).await.unwrap_err().is_retryable());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_file_that_cannot_be_read() {
    const CAUSE: &str = "the request body could not be read";
    let server = FlakyServer::start([]);
    // A directory opens, and fails at the first read.
    let file = async || reqwest::Body::from(tokio::fs::File::open(".").await.unwrap());
    for client in [client().build().unwrap(), client().http2_prior_knowledge().build().unwrap()] {
        check(async || client.put(&server.url).body(file().await), CAUSE).await;
    }
    tokio::task::block_in_place(|| {
        let (client, observed) = (
            reqwest::blocking::ClientBuilder::from(client()).build().unwrap(),
            ObservedRetry::new(1),
        );
        let request = || client.put(&server.url).body(std::fs::File::open(".").unwrap());
        assert_permanent(&observed, observed.retry.run(|| http::blocking::send(request())), CAUSE);
    });
}

#[tokio::test]
async fn a_rejected_redirect_shows_no_secret() {
    let reply =
        "HTTP/1.1 302 Found\r\nlocation: http://127.0.0.1/?key=SECRET\r\ncontent-length: 0\r\n\r\n";
    let (url, certificate) = tls_server(reply).await;
    let client = client().tls_certs_only([certificate]).https_only(true).build().unwrap();
    let error = http::send(client.get(&url)).await.unwrap_err();
    assert!(format_error(&error).contains("URL scheme is not allowed"), "{}", format_error(&error));
    assert!(!format_error(&error).contains("SECRET"), "{}", format_error(&error));

    let middleware = http::Middleware::new(ObservedRetry::new(1).retry);
    let client = reqwest_middleware::ClientBuilder::new(client).with(middleware).build();
    let error = client.get(&url).send().await.unwrap_err();
    assert!(!format_error(&error).contains("SECRET"), "{}", format_error(&error));
    assert!(
        matches!(error, reqwest_middleware::Error::Middleware(source) if source.is::<http::Error>())
    );
}

#[tokio::test]
async fn a_post_whose_connect_hangs_is_retried_only_with_a_connect_timeout() {
    // The server never answers the TLS handshake.
    let hold = async |_connection| std::future::pending::<()>().await;
    let (url, limit) = (format!("https://{}", listen(hold).await), Duration::from_millis(50));
    for (client, retries) in [(client().connect_timeout(limit), 3), (client().timeout(limit), 0)] {
        let (client, observed) = (client.build().unwrap(), ObservedRetry::new(9));
        let error =
            observed.retry.run_async(|| http::send(client.post(&url).body("a"))).await.unwrap_err();
        assert_eq!((error.is_timeout(), observed.retries()), (true, retries));
    }
}

#[tokio::test]
async fn a_name_mismatch_on_a_certificate_with_a_uri() {
    let mut parameters = rcgen::CertificateParams::new(["other.internal".to_owned()]).unwrap();
    parameters
        .subject_alt_names
        .push(rcgen::SanType::URI("spiffe://cluster/api".try_into().unwrap()));
    let key = rcgen::KeyPair::generate().unwrap();
    let signed = parameters.self_signed(&key).unwrap();
    let (url, certificate) = serve_tls(signed.der().clone(), &key, "").await;
    let client = client().tls_certs_only([certificate]).build().unwrap();
    check(async || client.get(&url), "a certificate was rejected").await;
}

/// Answers the client's first TLS record with a fatal alert.
async fn send_alert(code: u8) -> String {
    let address = listen(move |mut connection| async move {
        connection.read_u8().await?;
        connection.write_all(&[21, 3, 3, 0, 2, 2, code]).await?;
        connection.read_to_end(&mut Vec::new()).await
    });
    format!("https://{}", address.await)
}

#[tokio::test]
async fn a_tls_alert_is_permanent_unless_the_server_failed() {
    const HANDSHAKE_FAILURE: u8 = 40;
    const UNKNOWN_CA: u8 = 48;
    const PROTOCOL_VERSION: u8 = 70;
    const INTERNAL_ERROR: u8 = 80;
    let client = client().build().unwrap();
    for code in [HANDSHAKE_FAILURE, UNKNOWN_CA, PROTOCOL_VERSION] {
        let url = send_alert(code).await;
        check(async || client.get(&url), "the TLS handshake was rejected").await;
    }
    let error = http::send(client.get(send_alert(INTERNAL_ERROR).await)).await.unwrap_err();
    assert!(error.is_retryable() && error.is_outage());
}
