//! Which requests are repeated: every method, key, body, redirect and ending, through each
//! interface. The proof for a POST rests on reqwest, so CI runs this on the oldest and the newest one too.

mod clients;
mod server;

use clients::{Body, Clients, Via};
use reqwest::{Method, header::HeaderMap};
use retry_core::{Policy, Retry};
use server::{Ending, Redirect, Server};
use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

#[derive(Debug)]
struct Case {
    via: Via,
    method: Method,
    has_key: bool,
    body: Body,
    redirect: Redirect,
    ending: Ending,
}

impl Case {
    fn is_idempotent(&self) -> bool {
        self.has_key || self.method.is_idempotent()
    }

    fn should_be_retried(&self) -> bool {
        let redirect = match self.redirect {
            Redirect::None => None,
            Redirect::Elsewhere(status) | Redirect::ToItself(status) => Some(status),
        };
        let is_post = self.method == Method::POST;
        let drops_body = redirect == Some(303) || (is_post && matches!(redirect, Some(301 | 302)));
        let is_turned_away =
            matches!(self.ending, Ending::NoConnection | Ending::Status(425 | 429));
        let is_transient =
            is_turned_away || matches!(self.ending, Ending::Reset | Ending::Status(408 | 503));
        // It retries only the last request of a redirect, which may have become a GET.
        if self.via == Via::Layer {
            return is_turned_away || (is_transient && (self.is_idempotent() || drops_body));
        }
        let is_middleware = matches!(self.via, Via::Middleware | Via::AboveCopy);
        // reqwest returns a redirect for which it would have to send a stream again.
        if self.body == Body::Stream && (is_middleware || (redirect.is_some() && !drops_body)) {
            return false;
        }
        let is_body_held = match self.body {
            Body::Bytes => !drops_body,
            Body::None => redirect.is_none(),
            Body::Stream => redirect.is_none() && self.ending == Ending::NoConnection,
        };
        let has_proof =
            is_post && is_body_held && matches!(self.via, Via::Send | Via::Open | Via::Middleware);
        (is_transient && self.is_idempotent()) || (is_turned_away && has_proof)
    }

    fn check(&self, server: &Server, clients: &Clients) {
        let (url, processed) = server.plan(self.redirect, self.ending);
        // The layer sends the request of a redirect again, and not the one before it.
        let redirected = match self.redirect {
            Redirect::Elsewhere(..=303) | Redirect::ToItself(..=303) => {
                u32::from(self.via == Via::Layer)
            }
            _ => 0,
        };
        let processed_before_retry = Arc::new(OnceLock::new());
        let seen = processed_before_retry.clone();
        let retry = Retry::http(Policy::new().max_retries(1).base_delay(Duration::ZERO))
            .on_retry(move |_| seen.set(processed()).unwrap());
        let mut headers = HeaderMap::new();
        if self.has_key {
            headers.insert("idempotency-key", 1.into());
        }
        clients.call(self.via, retry, (&self.method, &url, headers, self.body));

        let processed = processed_before_retry.get();
        assert!(
            self.is_idempotent() || processed.is_none_or(|count| *count == redirected),
            "repeated: {self:?}"
        );
        assert_eq!(processed.is_some(), self.should_be_retried(), "{self:?}");
    }
}

fn check_all(via: Via) {
    let (server, clients) = (Server::start(), Clients::new());
    let statuses = [301, 302, 303, 307, 308];
    let redirects = [
        &[Redirect::None][..],
        &statuses.map(Redirect::Elsewhere),
        &statuses.map(Redirect::ToItself),
    ]
    .concat();
    let statuses = [200, 304, 404, 408, 425, 429, 503].map(Ending::Status);
    let endings = [&[Ending::NoConnection, Ending::Reset][..], &statuses].concat();
    for method in [Method::GET, Method::PUT, Method::POST, Method::PATCH] {
        for (has_key, body) in [false, true]
            .into_iter()
            .flat_map(|has_key| [Body::None, Body::Bytes, Body::Stream].map(|body| (has_key, body)))
        {
            for (&redirect, &ending) in redirects
                .iter()
                .flat_map(|redirect| endings.iter().map(move |ending| (redirect, ending)))
            {
                // An address that has answered takes the next connection too.
                let is_impossible =
                    matches!((redirect, ending), (Redirect::ToItself(_), Ending::NoConnection));
                // hyper sends no stream with a GET, and the layer takes none.
                let has_no_stream = method == Method::GET || via == Via::Layer;
                if !(is_impossible || (has_no_stream && body == Body::Stream)) {
                    Case { via, method: method.clone(), has_key, body, redirect, ending }
                        .check(&server, &clients);
                }
            }
        }
    }
}

macro_rules! tests {
    ($($name:ident: $via:ident,)*) => {$(
        #[test]
        fn $name() {
            check_all(Via::$via);
        }
    )*};
}

tests! {
    send: Send,
    open: Open,
    blocking_send: BlockingSend,
    blocking_open: BlockingOpen,
    layer: Layer,
    middleware: Middleware,
    middleware_above_one_that_keeps_a_copy: AboveCopy,
}
