use retry_core::retry;
use std::io;
use tokio::{io::AsyncReadExt, net::TcpStream, sync::Mutex};

pub struct Source {
    input: Mutex<TcpStream>,
}

impl Source {
    #[retry]
    pub async fn read(&self) -> io::Result<usize> {
        self.input.lock().await.read_to_end(&mut Vec::new()).await
    }
}

fn main() {}
