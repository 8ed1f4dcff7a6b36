//! A real nginx on loopback. `nginx` must be on `PATH`.

use std::{
    fs,
    net::{SocketAddr, TcpListener},
    path::PathBuf,
    process::{Child, Command},
    time::Duration,
};
use tokio::net::TcpStream;

const CONFIG: &str = r"
# The default group may not exist. nginx ignores this unless it runs as root.
user root;
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    access_log off;
    absolute_redirect off;
    client_body_temp_path temp;
    fastcgi_temp_path temp;
    proxy_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;
    server {
        listen 127.0.0.1:$port;
        root .;
        $locations
    }
}
";

/// It is killed when it is dropped.
pub struct Nginx {
    process: Option<Child>,
    directory: tempfile::TempDir,
    pub address: SocketAddr,
}

impl Nginx {
    /// `$port` in `locations` is replaced by its own port.
    pub async fn start(locations: &str) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut nginx = Self { process: None, directory: tempfile::tempdir().unwrap(), address };
        let config =
            CONFIG.replace("$locations", locations).replace("$port", &address.port().to_string());
        fs::write(nginx.get_path("nginx.conf"), config).unwrap();
        nginx.restart().await;
        nginx
    }

    pub async fn restart(&mut self) {
        self.kill();
        let mut command = Command::new("nginx");
        command
            .args(["-e", "stderr", "-p"])
            .arg(self.directory.path())
            .arg("-c")
            .arg(self.get_path("nginx.conf"));
        self.process = Some(command.spawn().expect("`nginx` is on `PATH`"));
        for _ in 0..500 {
            if TcpStream::connect(self.address).await.is_ok() {
                return;
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        panic!("nginx is not listening on {}", self.address);
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            _ = process.kill();
            _ = process.wait();
        }
    }

    pub fn get_path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        self.kill();
    }
}
