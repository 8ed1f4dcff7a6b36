//! One chunk of a body that is being read, over loopback.

use crate::{inputs::Row, subjects::Reply};
use reqwest::{Body, Client, RequestBuilder, Response};
use retry_core::{Policy, Retry};
use std::{
    cell::RefCell,
    io::{BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    thread,
};
use tokio::runtime::{Builder, Runtime};

const CHUNK: &[u8] = &[7; 1024];

/// Both ends of a connection. The server's writes each chunk just before it is read, so that every
/// row gets the same chunks.
struct Connection {
    server: TcpStream,
    response: Response,
    runtime: Runtime,
}

impl Connection {
    fn open(get: impl AsyncFnOnce(RequestBuilder) -> Response) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a port");
        let url = format!("http://{}", listener.local_addr().expect("an address"));
        let answering = thread::spawn(move || {
            let (mut server, _) = listener.accept()?;
            server.set_nodelay(true)?;
            BufReader::new(&server).lines().map_while(Result::ok).find(String::is_empty);
            let head = b"HTTP/1.1 200 OK\r\netag: \"1\"\r\ncontent-length: 1000000000000\r\n\r\n";
            server.write_all(&[head, CHUNK].concat()).map(|()| server)
        });
        let runtime = Builder::new_current_thread().enable_all().build().expect("a runtime");
        let client = Client::builder().no_proxy().build().expect("a client");
        let mut response = runtime.block_on(get(client.get(url)));
        runtime.block_on(response.chunk()).expect("the first chunk");
        Self { server: answering.join().expect("a thread").expect("a head"), response, runtime }
    }

    fn next(&mut self) -> Reply {
        self.server.write_all(CHUNK).expect("a connection");
        let chunk = self.runtime.block_on(self.response.chunk()).expect("a chunk");
        assert_eq!(chunk.map(|chunk| chunk.len()), Some(CHUNK.len()));
        Ok(0)
    }
}

async fn plain(request: RequestBuilder) -> Response {
    request.send().await.expect("a response")
}

async fn download(request: RequestBuilder) -> Response {
    retry_core::http::download(&Retry::http(Policy::new()), request).await.expect("a response")
}

/// The least that it takes to give a response a body of one's own.
async fn wrapped(request: RequestBuilder) -> Response {
    http::Response::new(Body::wrap(Body::from(plain(request).await))).into()
}

/// A row whose connection is opened once.
macro_rules! row {
    ($name:literal, $get:ident) => {{
        thread_local!(static CONNECTION: RefCell<Connection> = Connection::open($get).into());
        ($name, |_| CONNECTION.with_borrow_mut(Connection::next))
    }};
}

pub fn rows() -> Vec<Row> {
    vec![row!("bare", plain), row!("`download`", download), row!("only wrapping the body", wrapped)]
}
