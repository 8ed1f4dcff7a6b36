//! Writes a function from a seed. It need not be valid: those that are not are left out later.
//!
//! In the tables, `$` is a place, `@` the caller's store for an argument, and `#` a binding's name.

use fastrand::Rng;

/// The type as it is written, the value that is passed, and the row of `FIELDS` and `USES`.
type Kind = (&'static str, &'static str, &'static str);

const PARAMETERS: &[Kind] = &[
    ("Req", "req()", "Req"),
    ("Req", "req()", "Req"),
    ("Wire", "wire()", "Wire"),
    ("Wire", "wire()", "Wire"),
    ("Box<Req>", "Box::new(req())", "Req"),
    ("Arc<Req>", "Arc::new(req())", "Req"),
    ("Ctx<'_>", "Ctx { state: &mut @.req, runs: &mut @.runs, body: req().body }", "Ctx"),
    ("Ctx<'_>", "Ctx { state: &mut @.req, runs: &mut @.runs, body: req().body }", "Ctx"),
    ("&Req", "&@.req", "Req"),
    ("&mut Req", "&mut @.req", "Req"),
    ("Pin<&mut Req>", "Pin::new(&mut @.req)", "Req"),
    ("Option<&mut Req>", "Some(&mut @.req)", "Optional"),
    ("&mut [u32]", "&mut @.list", "Other"),
    ("(String, &mut u32)", "(req().body, &mut @.runs)", "Pair"),
    ("String", "req().body", "Text"),
    ("Option<u32>", "Some(4)", "Tag"),
    ("u32", "5", "Other"),
    ("State<Req>", "State(req())", "State"),
    ("State<(Inner, u32)>", "State((req().inner, 6))", "Other"),
    ("[String; 2]", "[req().body, wire().body]", "Other"),
    ("impl Debug", "wire()", "Generic"),
    ("impl Named", "req().inner", "Named"),
    ("impl Named + Clone", "req().inner", "Named"),
    ("impl Into<String>", "'c'", "Into"),
    ("impl Into<String> + Debug", "'c'", "Into"),
    ("impl FnMut() -> u32", "|| { @.runs += 1; @.runs }", "FnMut"),
];

const RECEIVERS: &[Kind] = &[
    ("self", "req()", "Req"),
    ("self", "wire()", "Wire"),
    ("self", "Ctx { state: &mut @.req, runs: &mut @.runs, body: req().body }", "Ctx"),
    ("&self", "&@.req", "Req"),
    ("&mut self", "&mut @.req", "Req"),
    ("self: Box<Self>", "Box::new(req())", "Req"),
    ("self: Arc<Self>", "Arc::new(req())", "Req"),
    ("self: Pin<&mut Self>", "Pin::new(&mut @.req)", "Req"),
];

/// Patterns in the place of a name, and the row of what they bind.
const PATTERNS: &[(&str, &str, &str)] = &[
    ("Req", "ref mut #", "Req"),
    ("Req", "Req { inner: mut #, .. }", "Inner"),
    ("Wire", "Wire { inner: #, .. }", "Inner"),
    ("Ctx<'_>", "Ctx { state: #, .. }", "Req"),
    ("&mut Req", "Req { inner: #, .. }", "Inner"),
    ("&mut Req", "&mut Req { inner: ref mut #, .. }", "Inner"),
    ("(String, &mut u32)", "(mut #, _)", "Text"),
    ("State<Req>", "State(#)", "Req"),
    ("State<Req>", "State(mut #)", "Req"),
    ("State<Req>", "State(Req { body: mut #, .. })", "Text"),
    ("State<(Inner, u32)>", "State((#, _))", "Inner"),
    ("[String; 2]", "[_, mut #]", "Text"),
];

/// The names of the arguments. Those of one row may differ only by underscores.
const NAMES: &[[&str; 3]] = &[["a", "b", "c"], ["a", "_a", "a_"], ["__a", "r#a", "a__"]];

/// The closure of `retrying!`, where `$` is the body.
const CLOSURES: &[&str] = &[
    "|| { $ }",
    "|| -> Reply { $ }",
    "move || { $ }",
    "async || { $ }",
    "async move || { $ }",
    "|| async { $ }",
    "|| async move { $ }",
    "move || async { $ }",
];

#[rustfmt::skip]
const FIELDS: &[(&str, &[(&str, &str)])] = &[
    ("Req", &[("tag", "Tag"), ("body", "Text"), ("inner", "Inner"), ("boxed", "Inner"), ("shared", "Inner")]),
    ("Wire", &[("tag", "Tag"), ("body", "Text"), ("inner", "Inner"), ("lock", "Other")]),
    ("Ctx", &[("state", "Req"), ("state", "Req"), ("runs", "Runs"), ("body", "Text")]),
    ("Inner", &[("tag", "Tag"), ("body", "Text")]),
    ("State", &[("0", "Req")]),
    ("Pair", &[("0", "Text"), ("1", "Runs")]),
];

/// Statements by row. One that starts with `!` moves the place, and one with `=` writes to it.
#[rustfmt::skip]
const USES: &[(&str, &[&str])] = &[
    ("Any", &[
        "t.see(&$);", "t.see(&format!(\"{:?}\", $));", "(|| t.see(&$))();", "match $ { ref v => t.see(v) }",
        "!t.take($);", "!t.take($);", "!let v = $; t.see(&v);", "!t.take(vec![$]);", "!(|| t.take($))();",
        "!(move || t.see(&$))();", "!Some(()).map(|()| t.take($));", "!match $ { v => t.take(v) }", "!drop($);",
        "!if t.step().is_ok() { t.take($) } else { return Err(()) }", "!let mut v = $; v.bump(); t.see(&v);",
        "=$.bump();", "=bump(&mut $);", "=(|| $.bump())();", "=match $ { ref mut v => v.bump() }",
    ]),
    ("Tag", &[
        "t.take($);", "let v = $; t.see(&v);", "t.take($.unwrap_or(0));", "t.take($.map(|n| n + 1));",
        "if let Some(mut n) = $ { n += 1; t.take(n) }", "=if let Some(ref mut n) = $ { *n += 1 }", "=t.take($.take());",
        "=let v = $; if let Some(ref mut n) = $ { *n += 1 } t.take(v);", "=match $ { Some(ref mut n) => *n += 1, None => {} }",
        "=if let Some(n) = &mut $ { *n += 1 }", "=$ = Some(9);", "let mut # = Inner { tag: $, body: req().body };",
    ]),
    ("Text", &[
        "t.take($.len());", "t.take($.clone());", "!t.take($.into_bytes());", "!t.take($ + \"!\");", "=$.push('p');",
        "=t.take(std::mem::take(&mut $));", "=$ = req().body;", "!let mut # = Inner { tag: None, body: $ };",
        "!let # = (Lock($), 0); t.take(#.0); let # = req().inner;",
    ]),
    ("Inner", &["!let Inner { body, .. } = $; t.take(body);", "let Inner { tag, .. } = $; t.take(tag);",
        "=let Inner { ref mut tag, .. } = $; tag.bump();", "!let mut # = Inner { tag: None, ..$ };"]),
    ("Req", &["!let Req { body, inner, .. } = $; t.take((body, inner));", "!match $ { Req { body, .. } => t.take(body) }",
        "!bump($);", "!let v = &mut *$; v.bump();", "t.see(&$); let mut # = Req { tag: $.tag, ..req() };"]),
    ("Wire", &["!let Wire { body, .. } = $; t.take(body);", "!let Wire { lock, .. } = $; t.take(lock);",
        "!t.see(&$); let mut # = Wire { lock: Lock($.body), ..wire() }; t.take(#.lock); #.lock = wire().lock;"]),
    ("Runs", &["bump($);", "*$ += 1;", "Some(()).map(|()| bump($));", "t.take(*$);"]),
    ("Optional", &["!if let Some(v) = $ { v.bump() }", "!$.map(|v| v.bump());", "=t.take($.take());",
        "=if let Some(v) = &mut $ { v.bump() }"]),
    ("Named", &["!t.take(name_of($));", "t.take($.name());"]),
    ("Into", &["!t.take($.into());", "t.see(&$); t.take($.into());"]),
    ("FnMut", &["=t.take($());", "!t.take(std::iter::repeat_with($).next());"]),
];

pub struct Case {
    pub seed: u64,
    /// The type whose method it is.
    owner: &'static str,
    arguments: Vec<Argument>,
    form: Form,
    body: String,
    /// The statements of `on_retry`.
    hook: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Blocking,
    Async,
    Returned,
    /// `retrying!` with a row of `CLOSURES`.
    Closure(&'static str),
}

struct Argument {
    name: &'static str,
    declared: String,
    value: String,
    row: &'static str,
    key: &'static str,
    is_writable: bool,
}

impl Argument {
    fn new(random: &mut Rng, index: usize, name: &'static str) -> Self {
        let is_receiver = name == "self";
        let kinds = if is_receiver { RECEIVERS } else { PARAMETERS };
        let (ty, value, mut row) = *random.choice(kinds).unwrap();
        let odds = if value.contains("wire") || row == "Ctx" { 8 } else { 3 };
        let mutability = if random.u8(..odds) == 0 && !ty.starts_with('&') { "mut " } else { "" };
        let patterns: Vec<_> = PATTERNS.iter().filter(|pattern| pattern.0 == ty).collect();
        let declared = match random.choice(patterns).filter(|_| random.u8(..3) == 0) {
            Some((_, pattern, bound)) => {
                row = bound;
                format!("{}: {ty}", pattern.replace('#', name))
            }
            None if is_receiver => format!("{mutability}{ty}"),
            None => format!("{mutability}{name}: {ty}"),
        };
        let key = match *random.choice(&["", "", "", "", "clone", "keep"]).unwrap() {
            // `keep` asks for the reference, whatever that does.
            "keep" if row == "Named" => "",
            // Most of these would only be rejected.
            "clone"
                if (value.contains("wire") || ty.contains("impl") || row == "Ctx")
                    && random.u8(..4) > 0 =>
            {
                ""
            }
            key => key,
        };
        let (value, is_writable) =
            (value.replace('@', &format!("s{index}")), declared.contains("mut "));
        Self { name, declared, value, row, key, is_writable }
    }

    /// Whether it is bound `mut`, and so can change what a plain call would get as a new value.
    fn owns_changes(&self) -> bool {
        let is_callers = self.declared.starts_with('&');
        !is_callers && self.declared.contains(&format!("mut {}", self.name))
    }
}

impl Case {
    pub fn new(seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed);
        let is_method = random.u8(..3) == 0;
        let mut names = *random.choice(NAMES).unwrap();
        names[0] = if is_method { "self" } else { names[0] };
        let mut arguments: Vec<_> = (0..random.usize(1..=3))
            .map(|index| Argument::new(random, index, names[index]))
            .collect();
        let closure = Form::Closure(random.choice(CLOSURES).unwrap());
        let form = random
            .choice([Form::Blocking, Form::Blocking, Form::Async, Form::Returned, closure])
            .unwrap();
        if form == closure {
            // A closure has no `keep`, and cannot consume a variable without `clone`.
            for argument in arguments.iter_mut().filter(|argument| argument.key != "clone") {
                let is_owned_data =
                    !argument.value.contains(['&', '|']) && !argument.declared.contains("impl");
                let is_cloned = is_owned_data && argument.row != "Wire" && argument.name != "self";
                argument.key = if is_cloned && random.bool() { "clone" } else { "" };
            }
        }
        Self {
            seed,
            owner: if is_method { arguments[0].row } else { "Req" },
            form,
            body: body(random, &arguments),
            hook: generate_hook(random, &arguments),
            arguments,
        }
    }

    pub fn plain_alone(&self) -> String {
        self.module(&self.generate_plain(), &format!("let _: Caller = {};", self.caller("plain")))
    }

    pub fn both(&self) -> String {
        let indices =
            |key| (0..self.arguments.len()).filter(move |index| self.arguments[*index].key == key);
        let restored: Vec<_> = indices("clone").collect();
        let is_kept = indices("keep").any(|index| self.arguments[index].owns_changes());
        let (plain, annotated) = (self.caller("plain"), self.caller("annotated"));
        let has_loop = matches!(self.form, Form::Closure(_));
        let run = format!("compare({plain}, {annotated}, &{restored:?}, {is_kept}, {has_loop});");
        self.module(&(self.generate_plain() + &self.annotated()), &run)
    }

    fn list_names(&self, key: &str) -> impl Iterator<Item = &str> {
        self.arguments
            .iter()
            .filter(move |argument| argument.key == key)
            .map(|argument| argument.name)
    }

    /// The reference for the attribute is called twice, and runs the hook at the start of its second
    /// call. The reference for `retrying!` is a hand-written loop.
    fn generate_plain(&self) -> String {
        let Self { body, hook, .. } = self;
        let Form::Closure(closure) = self.form else {
            return self.function("", "plain", &format!("if t.is_retry() {{ {hook} }} {body}"));
        };
        let capture = if closure.contains("move") { "move" } else { "" };
        let clones: String = self
            .list_names("clone")
            .map(|name| format!("let mut {name} = Clone::clone(&{name});"))
            .collect();
        let attempt = format!("{{ {clones} (|| -> Reply {{ t.see(&token); {body} }})() }}");
        let retry_loop = format!(
            "{{ let count = &mut count; let reply = ({capture} || loop {{ let reply = {attempt}; \
             if reply.is_ok() {{ break reply; }} *count += 1; {hook} }})(); reply }}"
        );
        self.function("", "plain", &observe_variables(&retry_loop))
    }

    pub fn annotated(&self) -> String {
        let Self { body, hook, .. } = self;
        let [clone, keep] =
            ["clone", "keep"].map(|key| Vec::from_iter(self.list_names(key)).join(", "));
        let is_async = match self.form {
            Form::Closure(closure) => closure.contains("async"),
            form => form != Form::Blocking,
        };
        let (sleep, finish) = if is_async { ("async {}", "block_on") } else { ("()", "") };
        let settings = format!("sleeper = |_| {sleep}, clone({clone})");
        let Form::Closure(closure) = self.form else {
            let hook = if hook.is_empty() {
                String::new()
            } else {
                format!("on_retry = |_| {{ {hook} }}")
            };
            let attribute = format!("#[retry_core::retry({settings}, keep({keep}), {hook})]");
            return self.function(&attribute, "annotated", body);
        };
        let closure = closure.replace('$', &format!("t.see(&token); {body}"));
        let retry_loop = format!(
            "{finish}(retry_core::retrying!({settings}, on_retry = |_| {{ count += 1; {hook} }}, {closure}))"
        );
        self.function("", "annotated", &observe_variables(&retry_loop))
    }

    fn module(&self, functions: &str, run: &str) -> String {
        let (seed, lifetime) = (self.seed, if self.owner == "Ctx" { "<'_>" } else { "" });
        let functions = format!("impl {}{lifetime} {{ {functions} }}", self.owner);
        format!("mod c{seed} {{ use crate::world::*; {functions} pub fn run() {{ {run} }} }}")
    }

    fn function(&self, attribute: &str, name: &str, body: &str) -> String {
        let inputs: String =
            self.arguments.iter().map(|argument| format!("{}, ", argument.declared)).collect();
        let header = format!("fn {name}{}({inputs}t: &Trace)", self.seed);
        match self.form {
            Form::Blocking | Form::Closure(_) => {
                format!("{attribute} {header} -> Reply {{ {body} }}")
            }
            Form::Async => format!("{attribute} async {header} -> Reply {{ {body} }}"),
            Form::Returned => format!(
                "{attribute} {header} -> impl Future<Output = Reply> {{ async move {{ {body} }} }}"
            ),
        }
    }

    fn caller(&self, name: &str) -> String {
        let values: String =
            self.arguments.iter().map(|argument| format!("{}, ", argument.value)).collect();
        let finish =
            if matches!(self.form, Form::Async | Form::Returned) { "block_on" } else { "" };
        format!("|[s0, s1, s2], t| {finish}({}::{name}{}({values}t))", self.owner, self.seed)
    }
}

/// Records after `retry_loop` what the hook did to `count`, and whether the body took `token`.
fn observe_variables(retry_loop: &str) -> String {
    format!(
        "let (mut count, token) = (0, Arc::new(())); let weak = Arc::downgrade(&token); \
         let reply: Reply = {retry_loop}; t.take((count, weak.strong_count())); reply"
    )
}

/// Statements that read a place in an argument, and may write to it.
fn generate_hook(random: &mut Rng, arguments: &[Argument]) -> String {
    let argument = random.choice(arguments).unwrap();
    if ["Into", "FnMut"].contains(&argument.row) || random.bool() {
        return String::new();
    }
    let (place, _) = place(random, argument.name, argument.row);
    let can_write = argument.is_writable && !place.contains("shared") && random.u8(..4) > 0;
    format!(
        "t.see(&{place}); {}",
        if can_write { format!("{place}.bump();") } else { String::new() }
    )
}

fn body(random: &mut Rng, arguments: &[Argument]) -> String {
    let mut bindings: Vec<_> = arguments
        .iter()
        .map(|argument| (argument.name, argument.row, argument.is_writable))
        .collect();
    let (mut statements, mut moved) = (Vec::new(), Vec::<String>::new());
    let mut last = None;
    for _ in 0..random.u8(3..12) {
        // Faults lie where two uses of one place meet.
        let (index, place, row) = last.take().filter(|_| random.bool()).unwrap_or_else(|| {
            let index = random.usize(..bindings.len());
            let (place, row) = place(random, bindings[index].0, bindings[index].1);
            (index, place, row)
        });
        let (name, _, is_writable) = bindings[index];
        let is_general = !["Into", "FnMut"].contains(&row) && random.bool();
        let uses = find_row(USES, if is_general { "Any" } else { row });
        let Some(statement) = random.choice(uses) else { continue };

        let is_moved =
            moved.iter().any(|other| other.starts_with(&place) || place.starts_with(other));
        let can_write = is_writable || place.contains(".state.");
        let shadows = statement.contains('#');
        if is_moved || (statement.starts_with('=') && !can_write) || (shadows && name == "self") {
            continue;
        }
        moved.extend(statement.starts_with('!').then(|| place.clone()));
        if shadows {
            bindings[index] = (
                name,
                if ["Req", "Wire"].contains(&row) { row } else { "Inner" },
                statement.contains("mut #"),
            );
            moved.retain(|other| !other.starts_with(name));
        }
        statements
            .push(statement.trim_start_matches(['!', '=']).replace('$', &place).replace('#', name));
        last = (!shadows).then_some((index, place, row));
    }
    for (name, row, _) in bindings {
        let is_present = !moved.iter().any(|other| other.starts_with(name));
        let can_show = is_present && !["Into", "FnMut"].contains(&row) && random.bool();
        statements.extend(can_show.then(|| format!("t.see(&{name});")));
    }
    statements.insert(random.usize(statements.len() / 2..=statements.len()), "t.step()?;".into());
    statements.join(" ") + " Ok(String::new())"
}

/// The binding, or a field of it at any depth.
fn place(random: &mut Rng, name: &str, mut row: &'static str) -> (String, &'static str) {
    let mut place = name.to_owned();
    while let Some((field, of)) =
        random.choice(find_row(FIELDS, row)).filter(|_| random.u8(..4) > 0)
    {
        (place, row) = (format!("{place}.{field}"), of);
    }
    (place, row)
}

fn find_row<T>(table: &[(&str, &'static [T])], row: &str) -> &'static [T] {
    table.iter().find(|entry| entry.0 == row).map_or(&[], |entry| entry.1)
}
