//! Reads a sensor that fails twice, printing each attempt and wait.

use retry_core::retry;
use std::io;

struct Sensor {
    reads: u32,
}

impl Sensor {
    #[retry(max_retries = 3, base_delay_ms = 100, on_retry = |event| println!("{event}"))]
    fn read(&mut self) -> io::Result<f32> {
        self.reads += 1;
        println!("attempt {}", self.reads);
        if self.reads < 3 { Err(io::Error::other("bus busy")) } else { Ok(21.5) }
    }
}

fn main() -> io::Result<()> {
    let celsius = Sensor { reads: 0 }.read()?;
    println!("{celsius} °C");
    Ok(())
}
