//! CEL expressions over `object` and `now`.

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap},
    fmt,
    panic::{AssertUnwindSafe, catch_unwind},
    str::FromStr,
    sync::{Arc, LazyLock},
};

use cel::{
    Context, Env, ExecutionError, IdedExpr, Program, RuntimeOptions, Value,
    common::{
        ast::{EntryExpr, Expr, LiteralValue},
        types::{CelBool, CelString},
    },
    extensions,
};
use regex::Regex;

use crate::model::{Object, Pairs, time, time::Time};

const MAX_ITERATIONS: u64 = 100_000;
const MAX_PATTERNS: usize = 64;
const MAX_LENGTH: usize = 4096;

static ENVIRONMENT: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    for extension in [
        extensions::strings,
        extensions::lists,
        extensions::sets,
        extensions::math,
        extensions::bindings,
        extensions::two_var_comprehensions,
    ] {
        env.add_extension(extension).expect("the standard extensions do not conflict");
    }
    cel::add_overload!(env, fn matches: (CelString, CelString) -> Result<CelBool>, id = "matches")
        .expect("the crate's own is off");
    cel::add_member_overload!(env, fn matches: (CelString, CelString) -> Result<CelBool>)
        .expect("the crate's own is off");
    env.set_options(RuntimeOptions::default().with_max_iterations(MAX_ITERATIONS));
    Arc::new(env)
});

/// In place of the crate's own, which compiles the pattern again for every object.
fn matches(text: &CelString<'_>, pattern: &CelString<'_>) -> Result<CelBool, ExecutionError> {
    thread_local!(static COMPILED: RefCell<HashMap<String, Regex>> = RefCell::default());
    COMPILED.with_borrow_mut(|compiled| {
        if !compiled.contains_key(pattern.inner()) {
            // A pattern may come from the object.
            if compiled.len() == MAX_PATTERNS {
                compiled.clear();
            }
            let regex =
                Regex::new(pattern.inner()).map_err(|_| ExecutionError::function_error("matches", "bad pattern"))?;
            compiled.insert(pattern.inner().to_owned(), regex);
        }
        Ok(compiled[pattern.inner()].is_match(text.inner()).into())
    })
}

#[derive(Debug)]
pub struct Expression {
    source: String,
    program: Program,
    /// The paths into `object` that it reads. Only these are converted, and metadata alone needs no whole object.
    paths: BTreeSet<Vec<String>>,
}

impl Expression {
    pub fn needs_whole_object(&self) -> bool {
        !self.paths.iter().all(|path| match &path.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["metadata", field, ..] => METADATA_FIELDS.contains(field),
            ["kind" | "apiVersion", ..] => true,
            _ => false,
        })
    }

    /// An error never quotes the object.
    pub fn test(&self, object: &Object, now: Time) -> Result<bool, String> {
        match self.evaluate(object, now)? {
            Value::Bool(answer) => Ok(answer),
            _ => Err("the result is not true or false".into()),
        }
    }

    /// A timestamp, or a string that holds one. Null and the empty string mean that there is none.
    pub fn time(&self, object: &Object, now: Time) -> Result<Option<Time>, String> {
        match self.evaluate(object, now)? {
            Value::Timestamp(time) => Ok(Some(time.timestamp())),
            Value::Null => Ok(None),
            Value::String(text) if text.is_empty() || time::parse(&text).is_some() => Ok(time::parse(&text)),
            _ => Err("the result is not a time".into()),
        }
    }

    fn evaluate(&self, object: &Object, now: Time) -> Result<Value, String> {
        let mut context = Context::with_env(ENVIRONMENT.clone());
        context.add_variable_from_value("object", self.project(object)?);
        let now = chrono::DateTime::from_timestamp(now, 0).unwrap_or_default();
        context.add_variable_from_value("now", Value::Timestamp(now.into()));
        // The interpreter has a few panics of its own.
        let result = catch_unwind(AssertUnwindSafe(|| self.program.execute(&context)));
        result.map_err(|_| "the interpreter failed".to_owned())?.map_err(|error| self.explain(&error))
    }

    fn project(&self, object: &Object) -> Result<Value, String> {
        let whole = self.needs_whole_object();
        if whole && !object.whole.exists() {
            return Err("the object was not read whole".into());
        }
        if self.paths.contains(&Vec::new()) {
            let mut all = object.whole.value();
            // The items of a list may lack these two.
            all["kind"] = object.kind.name().into();
            all["apiVersion"] = object.kind.api_version(object.version).into();
            return Ok(convert(all));
        }
        let mut fields = HashMap::<&str, Value>::new();
        for name in self.paths.iter().map(|path| path[0].as_str()).collect::<BTreeSet<_>>() {
            let value = match name {
                "kind" => Some(object.kind.name().into()),
                "apiVersion" => Some(object.kind.api_version(object.version).into()),
                "metadata" if !whole => Some(self.metadata(object)),
                _ => {
                    Some(object.whole.fields([name])[0]).filter(|json| json.exists()).map(|json| convert(json.value()))
                }
            };
            fields.extend(value.map(|value| (name, value)));
        }
        Ok(fields.into())
    }

    fn metadata(&self, object: &Object) -> Value {
        let text = |text: &str| (!text.is_empty()).then(|| Value::from(text));
        let map = |pairs: &Pairs| {
            let entries: HashMap<&str, &str> = pairs.0.iter().map(|(key, value)| (&**key, &**value)).collect();
            (!entries.is_empty()).then(|| Value::from(entries))
        };
        let wanted = self.paths.iter().filter(|path| path[0] == "metadata").map(|path| path[1].as_str());
        let fields = wanted.filter_map(|name| {
            let value = match name {
                "name" => text(object.name()),
                "namespace" => text(object.namespace()),
                "uid" => text(&object.metadata.uid),
                "labels" => map(&object.metadata.labels),
                "annotations" => map(&object.metadata.annotations),
                _ => object.metadata.created.map(|created| time::format(created).into()),
            };
            Some((name, value?))
        });
        fields.collect::<HashMap<_, _>>().into()
    }

    fn explain(&self, error: &ExecutionError) -> String {
        match error {
            ExecutionError::NoSuchKey(key) if self.source.contains(key.as_str()) => {
                format!("there is no field `{key}` (write `.?{key}.orValue(...)` where it is optional)")
            }
            ExecutionError::NoSuchKey(_) => "a key is missing".into(),
            ExecutionError::UndeclaredReference(name) => format!("`{name}` is not a known variable or function"),
            ExecutionError::IterationBudgetExceeded { limit } => {
                format!("it exceeded its budget of {limit} iterations")
            }
            ExecutionError::FunctionError { function, .. } => format!("`{function}` could not use its argument"),
            _ => "a value has the wrong type or is out of range".into(),
        }
    }
}

/// The fields that `Expression::metadata` can give from a metadata list.
const METADATA_FIELDS: [&str; 6] = ["name", "namespace", "uid", "labels", "annotations", "creationTimestamp"];

/// As in Kubernetes, whole numbers are `int` and a null field is an absent one.
fn convert(json: serde_json::Value) -> Value {
    use serde_json::Value as Json;
    match json {
        Json::Null => Value::Null,
        Json::Bool(value) => value.into(),
        Json::Number(number) => number.as_i64().map_or(Value::Float(number.as_f64().unwrap_or_default()), Value::Int),
        Json::String(text) => text.into(),
        Json::Array(items) => Value::List(Arc::new(items.into_iter().map(convert).collect())),
        Json::Object(fields) => {
            let fields = fields.into_iter().filter(|(_, value)| !value.is_null());
            fields.map(|(key, value)| (key, convert(value))).collect::<HashMap<_, _>>().into()
        }
    }
}

/// The path that `expr` takes from `object`, if it is nothing but such a path.
fn path_of(expr: &IdedExpr) -> Option<Vec<String>> {
    let (parent, field) = match &expr.expr {
        Expr::Ident(name) => return (name == "object").then(Vec::new),
        Expr::Select(select) => (&*select.operand, select.field.clone()),
        Expr::Call(call) if ["_?._", "_[_]", "_[?_]"].contains(&call.func_name.as_str()) => match &call.args[..] {
            [parent, IdedExpr { expr: Expr::Literal(LiteralValue::String(field)), .. }] => {
                (parent, field.inner().to_owned())
            }
            _ => return None,
        },
        _ => return None,
    };
    path_of(parent).map(|path| [path, vec![field]].concat())
}

fn collect_paths(root: &IdedExpr) -> BTreeSet<Vec<String>> {
    let mut paths = BTreeSet::new();
    let mut pending = vec![root];
    while let Some(expr) = pending.pop() {
        if let Some(path) = path_of(expr) {
            paths.insert(path);
            continue;
        }
        let mut entries = &[][..];
        match &expr.expr {
            Expr::Call(call) => pending.extend(call.target.as_deref().into_iter().chain(&call.args)),
            Expr::Comprehension(c) => {
                pending.extend([&c.iter_range, &c.accu_init, &c.loop_cond, &c.loop_step, &c.result])
            }
            Expr::List(list) => pending.extend(&list.elements),
            Expr::Select(select) => pending.push(&select.operand),
            Expr::Map(map) => entries = &map.entries,
            Expr::Struct(fields) => entries = &fields.entries,
            Expr::Ident(_) | Expr::Literal(_) | Expr::Unspecified => {}
        }
        for entry in entries {
            match &entry.expr {
                EntryExpr::MapEntry(entry) => pending.extend([&entry.key, &entry.value]),
                EntryExpr::StructField(field) => pending.push(&field.value),
            }
        }
    }
    paths
}

impl FromStr for Expression {
    type Err = String;

    fn from_str(source: &str) -> Result<Self, String> {
        if source.trim().is_empty() || source.len() > MAX_LENGTH {
            return Err(format!("an expression must be between 1 and {MAX_LENGTH} bytes long"));
        }
        let compiled =
            catch_unwind(|| ENVIRONMENT.compile(source)).map_err(|_| "the expression does not parse".to_owned())?;
        let program = compiled.map_err(|errors| match errors.errors.first() {
            Some(error) => {
                format!("the expression does not parse at {}:{} of its text: {}", error.pos.0, error.pos.1, error.msg)
            }
            None => "the expression does not parse".into(),
        })?;
        Ok(Self { source: source.into(), paths: collect_paths(program.expression()), program })
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}
