//! Feeds the macro seeded, arbitrary input. It must never panic, and must give either valid Rust
//! or an error with a place.

use fastrand::Rng;
use proc_macro2::TokenStream;

#[rustfmt::skip]
mod parts {
    pub const GOOD_ARGS: &[&str] = &[
        "max_retries = 3", "max_attempts = self.n + 1", "base_delay_ms = (a)", "max_delay_ms = 9_000", "multiplier = 2",
        "multiplier = 1.5", "jitter = full", "jitter = a", "seed = 0xff", "on = E::A(n) | E::B(n) if *n > 1", "on = \"a\" | \"b\"",
        "when = move |e| e.is(a, b)", "when = <E>::f", "timeout_ms = 5", "timeout_error = E { a }", "sleeper = self.s",
        "sleeper = |d| async move {}", "clone(a)", "keep(b, self)", "keep()", "crate = ::r", "crate = \"r::s\"", "policy = &self.p",
        "policy = P", "policy = if a { b } else { c }", "until = f", "retry_after = |_| None", "max_retry_after_ms = 1",
        "max_elapsed_ms = b", "attempt = n", "on_retry = |e| ()", "on_give_up = g", "breaker = &B", "budget = self.b()",
        "with = self.r", "with = a", "delay = |e| e.delay()", "last_error = e", "or_else = |e, g| Err(a)", "or_else = f", "name = \"n\"",
        "reset_after_ms = 1", "timeout = a", "base_delay = D", "until_else = Ok", "breaker_when = f", "keep(a)", "clone(self)",
    ];
    pub const VALUES: &[&str] = &[
        "", "-1", "0", "1e999", "0.5", "- -2", "99999999999999999999999999999999999999999", "1u8", "'c'", "b\"x\"", "true", "_", "..",
        "a", "r#fn", "self", "a @ _", "| A", "X::new()", "||", "(,)", "1 2", "= 1", "#[x] 1", "'a: loop {}", "return", "é",
    ];
    pub const QUALIFIERS: &[&str] = &["", "", "async", "async", "pub(self) async unsafe", "#[x] extern \"C\"", "default", "const"];
    pub const GENERICS: &[&str] = &["", "", "<'async_trait>", "<T: Read, const N: usize>"];
    pub const RECEIVERS: &[&str] = &["", "", "self,", "mut self,", "&self,", "&'a mut self,", "self: Pin<&mut Self>,", "mut self: Box<Self>,"];
    pub const PATTERNS: &[&str] = &["a", "mut a", "b", "ref mut b", "_", "r#fn", "(a, mut b)", "(a, ..)", "S { a, .. }", "&[a, b @ ..]", "#[cfg(x)] a", "m!()"];
    pub const TYPES: &[&str] = &["u8", "String", "String", "&str", "&mut T", "(A, &mut B)", "Pin<&mut A>", "Pin<>", "[T; N]", "impl Fn()", "m!()",
        "impl Into<A> + Debug", "Option<impl AsRef<A>>", "Option<&mut dyn A>", "impl FnMut()", "impl K", "T", "W<impl Read>"];
    pub const RETURNS: &[&str] = &[
        "-> Result<T, E>", "-> Result<T, E>", "-> Option<impl Sized>", "-> Alias", "-> impl Future<Output = R> + Send",
        "-> Pin<Box<dyn Future<Output = R>>>", "-> Self::Future", "-> impl Future", "-> !", "",
    ];
    pub const STATEMENTS: &[&str] = &[
        "f(a, self)?;", "g(a.0.x, self.y);", "let a = a;", "let mut b = &mut a;", "let __self = self;", "let (a, b) = { __arg0 };",
        "let Some(a) = b else { return };", "a.x.into_y();", "m!(\"{self} {{a}} {\", r#\"{self:?}\"#, a => self);", "vec![a.x; 2];",
        "spawn(move || self.0 + b);", "match a.x { b if b => {} _ => {} }", "use m::{self};", "fn f(&self) { self }", "b += a.x;",
        "for b in a.x {}", "if let Some(a) = a.x {}", "let __ret: R = { a };",
    ];
    pub const TAILS: &[&str] = &["", "a", "a.x", "__ret", "{ self }", "async move { @ }", "async { @ }", "Box::pin(async move { @ })", "Box::pin()", "async { @ }.boxed()"];
}

fn pick(random: &mut Rng, parts: &[&'static str]) -> &'static str {
    parts[random.usize(..parts.len())]
}

fn arguments(random: &mut Rng) -> String {
    let argument = |random: &mut Rng| {
        let good = pick(random, parts::GOOD_ARGS);
        match good.split_once('=') {
            Some((key, _)) if random.u8(..6) == 0 => {
                format!("{key}= {}", pick(random, parts::VALUES))
            }
            _ => good.into(),
        }
    };
    (0..random.u8(..4)).map(|_| argument(random)).collect::<Vec<_>>().join(", ")
}

fn block(random: &mut Rng) -> String {
    let statements: String = (0..random.u8(..4)).map(|_| pick(random, parts::STATEMENTS)).collect();
    match pick(random, parts::TAILS).split_once('@') {
        Some((start, end)) => format!("{statements} {start} {} {end}", block(random)),
        None => format!("{statements} {}", pick(random, &parts::TAILS[..5])),
    }
}

fn function(random: &mut Rng) -> String {
    let [qualifiers, generics, receiver, returns] =
        [parts::QUALIFIERS, parts::GENERICS, parts::RECEIVERS, parts::RETURNS]
            .map(|parts| pick(random, parts));
    let inputs: String = (0..random.u8(..3))
        .map(|_| format!("{}: {},", pick(random, parts::PATTERNS), pick(random, parts::TYPES)))
        .collect();
    let inner = pick(random, &["", "", "#![x]"]);
    format!(
        "{qualifiers} fn f{generics}({receiver} {inputs}) {returns} {{ {inner} {} }}",
        block(random)
    )
}

/// Sometimes removes, repeats or swaps a word.
fn mutate(random: &mut Rng, text: String) -> String {
    let mut words: Vec<&str> = text.split(' ').collect();
    let (here, there) = (random.usize(..words.len()), random.usize(..words.len()));
    match random.u8(..16) {
        0 => words[here] = "",
        1 => words.insert(here, words[there]),
        2 => words.swap(here, there),
        _ => {}
    }
    words.join(" ")
}

#[test]
fn any_closure_gives_a_valid_expression_or_an_error() {
    const STARTS: &[&str] =
        &["||", "move ||", "async ||", "async move || -> R", "|| async move", "|a|", ""];
    let mut expansions = 0;
    for seed in 0..3000 {
        let random = &mut Rng::with_seed(seed);
        let (args, start) = (arguments(random), pick(random, STARTS));
        let comma = if args.is_empty() { "" } else { "," };
        let input = format!("{args}{comma} {start} {{ {} }}", block(random));
        let Ok(Ok(output)) = input.parse().map(crate::rewrite_closure) else { continue };
        assert!(syn::parse_str::<syn::Expr>(&output.to_string()).is_ok(), "{input}\n{output}");
        expansions += 1;
    }
    assert!(expansions > 300, "{expansions}");
}

#[test]
fn any_input_gives_valid_rust_or_a_located_error() {
    let (mut expansions, mut errors) = (0, 0);
    for seed in 0..8000 {
        let random = &mut Rng::with_seed(seed);
        let [args, item] = [arguments, function].map(|generate| {
            let text = generate(random);
            mutate(random, text)
        });
        let (Ok(arg_tokens), Ok(item_tokens)) = (args.parse(), item.parse::<TokenStream>()) else {
            continue;
        };
        let input = format!("seed {seed}: #[retry({args})] {item}");
        let is_valid = syn::parse2::<syn::ImplItemFn>(item_tokens.clone()).is_ok();

        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            crate::rewrite_function(arg_tokens, item_tokens)
        }));
        match result.unwrap_or_else(|_| panic!("{input}")) {
            // A body that was not Rust is passed on for rustc to report.
            Ok(_) if !is_valid => {}
            Ok(output) => {
                // Through text, so that nothing rests on invisible grouping.
                let reparsed = syn::parse_str::<syn::ImplItemFn>(&output.to_string());
                assert!(reparsed.is_ok(), "{input}\n{output}");
                expansions += 1;
            }
            Err(error) => {
                let is_about_all = error.to_string().contains("applies to functions");
                assert!(is_about_all || !error.span().byte_range().is_empty(), "{input}\n{error}");
                errors += 1;
            }
        }
    }
    assert!(expansions > 1000 && errors > 1000, "{expansions} expansions, {errors} errors");
}
