//! A server that does to each case what its path says, and counts the requests that it processed.

use crate::flaky_server::{FlakyServer, Reply, refusing_port, respond};
use axum::{
    Router,
    extract::Path,
    http::{Method, StatusCode},
    response::IntoResponse,
    routing::any,
};
use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    NoConnection,
    Reset,
    Status(u16),
}

#[derive(Clone, Copy, Debug)]
pub enum Redirect {
    None,
    Elsewhere(u16),
    ToItself(u16),
}

struct Plan {
    /// For the first request only.
    redirect: Option<(u16, String)>,
    ending: Ending,
    processed: u32,
}

pub struct Server {
    /// Two addresses with the same plans.
    servers: [FlakyServer; 2],
    refusing: (tokio::net::TcpSocket, String),
    plans: Arc<Mutex<HashMap<usize, Plan>>>,
}

impl Server {
    pub fn start() -> Self {
        let plans = Arc::<Mutex<HashMap<usize, Plan>>>::default();
        let shared = plans.clone();
        let handler = async move |Path(id): Path<usize>, method: Method, _: String| {
            let (status, location) = shared.lock().unwrap().get_mut(&id).unwrap().answer(&method);
            match status {
                Some(status) => (StatusCode::from_u16(status).unwrap(), [("location", location)])
                    .into_response(),
                None => respond(Some(Reply::Close)).await,
            }
        };
        let app = Router::new().route("/{id}", any(handler));
        Self {
            servers: [app.clone(), app].map(FlakyServer::serving),
            refusing: refusing_port(),
            plans,
        }
    }

    /// Sets up a case, and returns its URL and a way to ask how many of its requests took effect.
    pub fn plan(&self, redirect: Redirect, ending: Ending) -> (String, impl Fn() -> u32 + use<>) {
        let mut plans = self.plans.lock().unwrap();
        let id = plans.len();
        let last = |server: &FlakyServer| match ending {
            Ending::NoConnection => format!("{}/{id}", self.refusing.1),
            _ => format!("{}/{id}", server.url),
        };
        let first = format!("{}/{id}", self.servers[0].url);
        let (url, redirect) = match redirect {
            Redirect::None => (last(&self.servers[0]), None),
            Redirect::Elsewhere(status) => (first, Some((status, last(&self.servers[1])))),
            Redirect::ToItself(status) => (first.clone(), Some((status, first))),
        };
        plans.insert(id, Plan { redirect, ending, processed: 0 });
        let plans = self.plans.clone();
        (url, move || plans.lock().unwrap()[&id].processed)
    }
}

impl Plan {
    /// The status, if there is one, and the location.
    fn answer(&mut self, method: &Method) -> (Option<u16>, String) {
        let (status, location) = match (self.redirect.take(), self.ending) {
            (Some((status, location)), _) => (Some(status), location),
            (None, Ending::Status(status)) => (Some(status), String::new()),
            _ => (None, String::new()),
        };
        let is_turned_away = matches!(status, Some(307 | 308 | 425 | 429));
        self.processed += u32::from(!is_turned_away && method != Method::GET);
        (status, location)
    }
}
