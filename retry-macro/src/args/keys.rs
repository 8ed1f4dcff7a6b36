//! The one table of keys.

/// How a value is written.
#[derive(Clone, Copy, PartialEq)]
pub enum ValueKind {
    Count,
    Seed,
    Factor,
    Jitter,
    /// A `Duration`, or milliseconds after a key with `_ms`.
    Time,
    /// A closure, or anything else that can be called.
    Hook,
    /// State that outlives the call.
    Shared,
    Expression,
    Pattern,
    Names,
    Name,
    Path,
}

/// Where a value goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Destination {
    /// The setter of `Policy` that has the key's name.
    Policy,
    /// The answer to this variant of the core's `Query`.
    Query(&'static str),
    /// The template asks for it by name.
    Template,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Requirement {
    /// A `Result`, not an `Option`.
    Error,
    Std,
    Async,
    /// One of these keys.
    OneOf(&'static [Key]),
}

pub struct KeySpec {
    pub key: Key,
    pub name: &'static str,
    pub kind: ValueKind,
    pub destination: Destination,
    pub requirements: &'static [Requirement],
}

macro_rules! keys {
    ($($key:ident $name:literal $kind:ident $destination:expr, $requirements:expr;)*) => {
        #[derive(Clone, Copy, PartialEq)]
        pub enum Key {
            $($key),*
        }

        pub const KEYS: &[KeySpec] = {
            use {Destination::*, Requirement::*};
            &[$(KeySpec {
                key: Key::$key,
                name: $name,
                kind: ValueKind::$kind,
                destination: $destination,
                requirements: &$requirements,
            }),*]
        };
    };
}

keys! {
    // key        name              kind       destination           requirements
    MaxRetries    "max_retries"     Count      Policy,               [];
    MaxAttempts   "max_attempts"    Count      Policy,               [];
    BaseDelay     "base_delay"      Time       Policy,               [];
    MaxDelay      "max_delay"       Time       Policy,               [];
    Multiplier    "multiplier"      Factor     Policy,               [];
    Jitter        "jitter"          Jitter     Policy,               [];
    Seed          "seed"            Seed       Policy,               [];
    MaxElapsed    "max_elapsed"     Time       Policy,               [Std];
    MaxRetryAfter "max_retry_after" Time       Policy,               [OneOf(&[Key::RetryAfter, Key::With])];
    On            "on"              Pattern    Query("When"),        [Error];
    When          "when"            Hook       Query("When"),        [Error];
    Until         "until"           Hook       Template,             [];
    BreakerWhen   "breaker_when"    Hook       Query("BreakerWhen"), [Error, OneOf(&[Key::Breaker, Key::With])];
    Breaker       "breaker"         Shared     Query("Breaker"),     [Error, Std];
    ResetAfter    "reset_after"     Time       Template,             [Std];
    Delay         "delay"           Hook       Query("Delay"),       [];
    RetryAfter    "retry_after"     Hook       Query("RetryAfter"),  [Error];
    Budget        "budget"          Shared     Query("Budget"),      [];
    OnRetry       "on_retry"        Hook       Template,             [];
    OnGiveUp      "on_give_up"      Hook       Template,             [];
    UntilElse     "until_else"      Hook       Template,             [OneOf(&[Key::Until])];
    OrElse        "or_else"         Hook       Template,             [Error];
    With          "with"            Shared     Template,             [Error, Std];
    Policy        "policy"          Expression Template,             [];
    Timeout       "timeout"         Time       Template,             [Error, Std, Async];
    TimeoutError  "timeout_error"   Expression Template,             [OneOf(&[Key::Timeout])];
    BreakerError  "breaker_error"   Expression Template,             [OneOf(&[Key::Breaker, Key::With])];
    Sleeper       "sleeper"         Expression Template,             [];
    Name          "name"            Expression Template,             [];
    Attempt       "attempt"         Name       Template,             [];
    LastError     "last_error"      Name       Template,             [Error];
    Clone         "clone"           Names      Template,             [];
    Keep          "keep"            Names      Template,             [];
    Crate         "crate"           Path       Template,             [];
}

impl Key {
    pub fn spec(self) -> &'static KeySpec {
        &KEYS[self as usize]
    }
}

impl KeySpec {
    /// The spelling that errors suggest.
    pub fn canonical_name(&self) -> String {
        format!("{}{}", self.name, if self.kind == ValueKind::Time { "_ms" } else { "" })
    }

    pub fn matches_name(&self, written: &str) -> bool {
        match written.strip_prefix(self.name) {
            Some("") => true,
            Some("_ms") => self.kind == ValueKind::Time,
            _ => false,
        }
    }
}

/// The names that `jitter` takes, and their variants of `Jitter`.
pub const JITTERS: &[(&str, &str)] = &[
    ("deterministic", "Deterministic"),
    ("none", "None"),
    ("proportional", "Proportional"),
    ("full", "Full"),
    ("equal", "Equal"),
];

#[test]
fn the_reference_has_a_row_for_each_key_and_no_other() {
    let reference = std::fs::read_to_string("../retry-core/src/attribute.md").unwrap();
    let rows = |from, to| -> std::collections::BTreeSet<String> {
        let section = reference.split(from).nth(1).unwrap().split(to).next().unwrap();
        section
            .lines()
            .filter_map(|line| Some(line.strip_prefix("| `")?.split('`').next()?.into()))
            .collect()
    };
    let settings = KEYS.iter().filter(|spec| spec.destination == Destination::Policy);
    assert_eq!(
        rows("\n# Arguments", "\n# The function"),
        KEYS.iter().map(KeySpec::canonical_name).collect()
    );
    assert_eq!(
        rows("\n## Counts and delays", "\n## "),
        settings.map(KeySpec::canonical_name).collect()
    );
}
