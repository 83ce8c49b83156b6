//! Follows `$ref` within one schema: by JSON pointer, by `$anchor` or by `$id`. Nothing is fetched.

use std::borrow::Cow;
use std::collections::HashMap;

use fluent_uri::{Iri, IriRef};
use percent_encoding::percent_decode;

use crate::json::{Kind, Value};

/// The address of a schema that has no `$id`.
const DEFAULT_BASE: &str = "schema:///";
/// Each relative `$id` and `$ref` copies its base address, so a long one would multiply.
const MAX_ADDRESS: usize = 512;

/// The dynamic keywords mean the same as `$ref` in a schema that embeds no other.
pub fn is_reference_keyword(keyword: &[u8]) -> bool {
    matches!(keyword, b"$ref" | b"$dynamicRef" | b"$recursiveRef")
}

/// Whether `root` is of draft 7 or earlier, in which the keywords beside a `$ref` are ignored.
pub fn references_stand_alone(root: Value<'_>) -> bool {
    names_draft(root, b"draft-0")
}

fn names_draft(root: Value<'_>, draft: &[u8]) -> bool {
    let address = root.get("$schema").and_then(Value::text).unwrap_or_default();
    memchr::memmem::find(&address, draft).is_some()
}

/// What a reference calls its target, such as `Address` for `#/$defs/Address`. The root has no name.
pub fn name_in(reference: &[u8]) -> Cow<'_, [u8]> {
    let reference = reference.strip_suffix(b"#").unwrap_or(reference);
    let name = reference.rsplit(|byte| b"/#".contains(byte)).next().unwrap_or_default();
    percent_decode(name).decode_utf8().map_or(name.into(), |text| match text {
        Cow::Borrowed(_) => name.into(),
        Cow::Owned(decoded) => decoded.into_bytes().into(),
    })
}

pub struct References<'a> {
    root: Value<'a>,
    /// This is built on first use, since most schemas have no reference.
    index: Option<Box<Index<'a>>>,
}

impl<'a> References<'a> {
    pub fn new(root: Value<'a>) -> Self {
        Self { root, index: None }
    }

    /// The subschema that `reference`, a string within this schema, points at.
    pub fn resolve(&mut self, reference: Value<'a>) -> Option<Value<'a>> {
        self.index().resolve(reference)
    }

    /// Whether some subschema has an `$id` of its own.
    pub fn embeds_resources(&mut self) -> bool {
        let root = self.root.id();
        self.index().resources.last().is_some_and(|resource| resource.0.id() != root)
    }

    fn index(&mut self) -> &mut Index<'a> {
        self.index.get_or_insert_with(|| Box::new(Index::of(self.root)))
    }
}

#[derive(Default)]
struct Index<'a> {
    /// The root, and then each subschema that has an `$id`, with its absolute address.
    resources: Vec<(Value<'a>, String)>,
    by_address: HashMap<String, usize>,
    /// Each entry is a value's id, and the resource that holds the values from there on.
    scopes: Vec<(u32, usize)>,
    /// The key is a resource and an anchor's name.
    anchors: HashMap<(usize, Vec<u8>), Value<'a>>,
    /// The children of each container that a pointer has entered, since `$defs` may be long.
    children: HashMap<u32, HashMap<Cow<'a, [u8]>, Value<'a>>>,
    references_stand_alone: bool,
}

impl<'a> Index<'a> {
    fn of(root: Value<'a>) -> Self {
        let mut index = Self { scopes: vec![(0, 0)], ..Self::default() };
        index.resources.push((root, DEFAULT_BASE.to_owned()));
        index.references_stand_alone = references_stand_alone(root);
        index.add(root, 0, if names_draft(root, b"draft-04") { "id" } else { "$id" });
        index
    }

    /// Records the names that are given in `schema`, or in a list of schemas, within `outer`.
    fn add(&mut self, schema: Value<'a>, outer: usize, id_keyword: &str) {
        // Generators put a `$ref` beside the root's own `$id`, and rely on both.
        let is_ignored = self.references_stand_alone
            && schema.id() != self.resources[0].0.id()
            && schema.get("$ref").is_some();
        let id = schema.get(id_keyword).filter(|_| !is_ignored);
        let id = id.and_then(Value::text).unwrap_or_default();
        let (address, anchor) = split_fragment(&id);
        let mut resource = outer;
        if let Some(address) = self.absolute(address, outer) {
            resource = self.resources.len();
            self.by_address.entry(address.clone()).or_insert(resource);
            self.resources.push((schema, address));
            self.scopes.push((schema.id(), resource));
        }
        // Before `$anchor`, an anchor was written as an `$id` with a fragment.
        self.add_anchor(resource, anchor, schema);
        schema.items().for_each(|item| self.add(item, resource, id_keyword));
        for (keyword, value) in schema.members() {
            match keyword {
                b"$anchor" | b"$dynamicAnchor" => {
                    self.add_anchor(resource, &value.text().unwrap_or_default(), schema);
                }
                b"enum" | b"const" | b"default" | b"examples" => {}
                b"properties" | b"patternProperties" | b"dependentSchemas" | b"$defs"
                | b"definitions" => {
                    value.members().for_each(|(_, part)| self.add(part, resource, id_keyword));
                }
                _ => self.add(value, resource, id_keyword),
            }
        }
        if resource != outer {
            self.scopes.push((schema.id() + schema.size() as u32, outer));
        }
    }

    fn add_anchor(&mut self, resource: usize, name: &[u8], schema: Value<'a>) {
        if !name.is_empty() {
            self.anchors.entry((resource, name.to_vec())).or_insert(schema);
        }
    }

    /// `None` if `address` is empty or too long. One that is no valid URI stands for itself.
    fn absolute(&self, address: &[u8], resource: usize) -> Option<String> {
        let address = std::str::from_utf8(address).ok().filter(|address| !address.is_empty())?;
        let resolved = || {
            let base = Iri::parse(self.resources[resource].1.as_str()).ok()?;
            Some(IriRef::parse(address).ok()?.resolve_against(&base).ok()?.into_string())
        };
        Some(resolved().unwrap_or_else(|| address.to_owned())).filter(|it| it.len() <= MAX_ADDRESS)
    }

    fn resolve(&mut self, reference: Value<'a>) -> Option<Value<'a>> {
        let text = reference.text()?;
        let (address, fragment) = split_fragment(&text);
        let here =
            self.scopes[self.scopes.partition_point(|scope| scope.0 <= reference.id()) - 1].1;
        let resources = match address {
            // Generators that nest one schema in another often leave its pointers rooted at the top.
            b"" => [here, 0],
            _ => [*self.by_address.get(&self.absolute(address, here)?)?; 2],
        };
        // Some also leave a `%` in a name unencoded.
        let decoded = Cow::from(percent_decode(fragment));
        resources.into_iter().find_map(|resource| {
            self.find(resource, &decoded).or_else(|| self.find(resource, fragment))
        })
    }

    fn find(&mut self, resource: usize, fragment: &[u8]) -> Option<Value<'a>> {
        if !matches!(fragment, [] | [b'/', ..]) {
            return self.anchors.get(&(resource, fragment.to_vec())).copied();
        }
        let mut steps = std::str::from_utf8(fragment).ok()?.split('/').skip(1);
        steps.try_fold(self.resources[resource].0, |parent, step| {
            let children = self.children.entry(parent.id()).or_insert_with(|| children_of(parent));
            children.get(step.replace("~1", "/").replace("~0", "~").as_bytes()).copied()
        })
    }
}

/// The values in `parent`, each under the step that a pointer takes to it.
fn children_of(parent: Value<'_>) -> HashMap<Cow<'_, [u8]>, Value<'_>> {
    if parent.kind() == Kind::Array {
        (0usize..).map(|at| at.to_string().into_bytes().into()).zip(parent.items()).collect()
    } else {
        parent.members().map(|(key, member)| (key.into(), member)).collect()
    }
}

fn split_fragment(uri: &[u8]) -> (&[u8], &[u8]) {
    memchr::memchr(b'#', uri).map_or((uri, b""), |at| (&uri[..at], &uri[at + 1..]))
}
