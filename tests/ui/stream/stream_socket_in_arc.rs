use retry_core::retry;
use std::{io::Read, net::TcpStream, sync::Arc};

#[retry]
pub fn read(socket: Arc<TcpStream>) -> std::io::Result<usize> {
    (&*socket).read_to_end(&mut Vec::new())
}

fn main() {}
