//! An HTTP server on loopback that misbehaves to a script, for the examples and the tests.

#![allow(dead_code, reason = "each program uses its own share")]

use axum::{
    Json, Router,
    body::{Body, Bytes},
    http::{HeaderMap, Method, StatusCode},
    response::{AppendHeaders, IntoResponse, Redirect, Response},
    serve::ListenerExt,
};
use futures_lite::{FutureExt, StreamExt, stream};
use std::{
    collections::VecDeque,
    io,
    net::TcpListener,
    sync::{Arc, Mutex},
    time::Duration,
};
use tokio::sync::oneshot;

#[derive(Clone, Debug)]
pub enum Reply {
    Status(u16),
    /// A status, headers and a body.
    Full(u16, &'static [(&'static str, &'static str)], &'static str),
    /// 303 to this URL.
    SeeOther(String),
    /// The usual answer, late.
    Slow(Duration),
    Hang,
    /// The connection closes before any response.
    Close,
    /// 200, but the connection closes in the middle of the body.
    CutShort,
    /// This status, and a body that never ends.
    Endless(u16),
    /// This status, and a body that stops after its first word.
    Stalled(u16),
    /// This status, and a body that comes a byte each 200 ms.
    Dripping(u16),
}

#[derive(Clone, Debug)]
pub struct Request {
    pub method: Method,
    pub headers: HeaderMap,
    pub body: String,
}

/// A loopback port that is bound but not listening, so it stays ours and rejects.
pub fn refusing_port() -> (tokio::net::TcpSocket, String) {
    let socket = tokio::net::TcpSocket::new_v4().expect("a socket");
    socket.bind(([127, 0, 0, 1], 0).into()).expect("a free port");
    let url = format!("http://{}", socket.local_addr().expect("a bound address"));
    (socket, url)
}

/// It stops when it is dropped.
pub struct FlakyServer {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    _stop: oneshot::Sender<()>,
}

impl FlakyServer {
    /// Plays `script`, and then answers every request with `{"text": "Hello."}`. It has a thread
    /// of its own, so blocking clients can use it.
    pub fn start(script: impl Into<VecDeque<Reply>>) -> Self {
        let script = Arc::new(Mutex::new(script.into()));
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let seen = requests.clone();
        let app = Router::new().fallback(move |method, headers, body| {
            seen.lock().unwrap().push(Request { method, headers, body });
            respond(script.lock().unwrap().pop_front())
        });
        Self { requests, ..Self::serving(app) }
    }

    /// Serves `app` in place of a script.
    pub fn serving(app: Router) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        listener.set_nonblocking(true).expect("a non-blocking socket");
        let url = format!("http://{}", listener.local_addr().expect("a bound address"));
        let (stop, stopped) = oneshot::channel();
        std::thread::spawn(|| serve(listener, app, stopped));
        Self { url, requests: Arc::default(), _stop: stop }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

#[tokio::main(flavor = "current_thread")]
async fn serve(
    listener: TcpListener,
    app: Router,
    stopped: oneshot::Receiver<()>,
) -> io::Result<()> {
    let listener = tokio::net::TcpListener::from_std(listener)?
        .tap_io(|connection| _ = connection.set_nodelay(true));
    let serving = axum::serve(listener, app).into_future();
    serving.or(async { stopped.await.or(Ok(())) }).await
}

pub async fn respond(reply: Option<Reply>) -> Response {
    let status = |code| StatusCode::from_u16(code).expect("a status");
    let hello = Json(serde_json::json!({ "text": "Hello." }));
    const START: &str = r#"{"text": "Hel"#;
    let start = stream::once(io::Result::Ok(START));
    match reply {
        None => hello.into_response(),
        Some(Reply::Status(code)) => status(code).into_response(),
        Some(Reply::Full(code, headers, body)) => {
            (status(code), AppendHeaders(headers.iter().copied()), Body::from(body)).into_response()
        }
        Some(Reply::SeeOther(url)) => Redirect::to(&url).into_response(),
        Some(Reply::Slow(time)) => {
            tokio::time::sleep(time).await;
            hello.into_response()
        }
        Some(Reply::Hang) => std::future::pending().await,
        // Unwinding ends the task that holds the connection, and prints nothing.
        Some(Reply::Close) => std::panic::resume_unwind(Box::new(())),
        Some(Reply::CutShort) => cut_short(START.into()).into_response(),
        Some(Reply::Endless(code)) => {
            let pages = stream::repeat_with(|| io::Result::Ok("é\n".repeat(3000)));
            (status(code), Body::from_stream(pages)).into_response()
        }
        Some(Reply::Dripping(code)) => {
            let drops = stream::repeat(()).then(|()| async {
                tokio::time::sleep(Duration::from_millis(200)).await;
                io::Result::Ok(".")
            });
            (status(code), Body::from_stream(start.chain(drops))).into_response()
        }
        Some(Reply::Stalled(code)) => {
            (status(code), Body::from_stream(start.chain(stream::pending()))).into_response()
        }
    }
}

/// A body whose connection closes after `start`.
pub fn cut_short(start: Bytes) -> Body {
    let failure = stream::once_future(async {
        // Lets the start reach the client.
        tokio::task::yield_now().await;
        Err(io::Error::other("cut short"))
    });
    Body::from_stream(stream::once(Ok(start)).chain(failure))
}
