//! No schema takes work out of proportion to its size. The fuzzer searches much further.

#[path = "oracles/schema.rs"]
mod oracle;

use oracle::{check_bounds, check_schema};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_schema_is_listed_typed_and_validated_within_bounds(input in vec(any::<u8>(), 0..200)) {
        check_schema(&input);
    }
}

fn reference(name: impl ToString) -> Value {
    json!({"$ref": format!("#/$defs/{}", name.to_string())})
}

fn named(count: usize, schema: impl Fn(usize) -> Value) -> Value {
    (0..count).map(|index| (index.to_string(), schema(index))).collect()
}

fn nested(depth: usize, innermost: Value, wrap: impl Fn(Value) -> Value) -> Value {
    (0..depth).fold(innermost, |inner, _| wrap(inner))
}

fn check(schema: Value, arguments: Value) {
    check_bounds(&schema, true, &arguments);
}

#[test]
fn a_type_that_is_listed_twice() {
    let schema = nested(40, json!({}), |inner| json!({"type": ["array", "array"], "items": inner}));
    check(json!({"properties": {"a": schema}}), json!({"a": [[[]]]}));
}

#[test]
fn a_large_definition_that_is_used_in_many_ways() {
    let numbers: Vec<_> = (0..1000).collect();
    let names: Vec<_> = numbers.iter().map(ToString::to_string).collect();
    let definitions = [
        json!({"enum": numbers}),
        json!({"properties": named(1000, |_| json!({})), "required": names}),
        json!({"anyOf": numbers.iter().map(|n| json!({"const": n})).collect::<Value>()}),
        json!({"prefixItems": vec![json!({}); 1000], "default": numbers}),
    ];
    let uses = [
        reference("a"),
        json!({"anyOf": [reference("a"), {"type": "null"}]}),
        json!({"allOf": [reference("a"), {"properties": {"b": {}}, "required": ["b"]}]}),
    ];
    for (definition, using) in definitions.iter().flat_map(|a| uses.iter().map(move |b| (a, b))) {
        let properties = named(1000, |_| using.clone());
        let schema =
            json!({"properties": properties, "required": names, "$defs": {"a": definition}});
        check(schema, named(500, |_| json!(999)));
        check(json!({"anyOf": vec![using; 500], "$defs": {"a": definition}}), json!({"b": 1}));
    }
}

#[test]
fn references_to_each_level_of_one_subschema() {
    let innermost = json!({"description": "\n".repeat(5000), "enum": vec![1; 5000]});
    for key in ["not", "items", "default", "const"] {
        let deep = nested(100, innermost.clone(), |inner| json!({key: inner}));
        let levels = named(100, |level| reference(format!("a{}", format!("/{key}").repeat(level))));
        check(json!({"properties": levels, "$defs": {"a": deep}}), json!({"1": 1}));
    }
}

#[test]
fn a_long_description_far_down() {
    let innermost = json!({"description": "\n".repeat(50_000)});
    check(nested(60, innermost, |inner| json!({"properties": {"a": inner}})), json!({}));
}

#[test]
fn a_long_name_that_has_a_short_anchor() {
    let name = "n".repeat(10_000);
    let mut properties = named(1000, |_| json!({"$ref": "#a"}));
    properties["0"] = reference(&name);
    check(json!({"properties": properties, "$defs": {name: {"$anchor": "a"}}}), json!({}));
}

#[test]
fn definitions_that_double() {
    for key in ["anyOf", "allOf", "oneOf", "prefixItems"] {
        let mut definitions = named(60, |n| json!({key: [reference(n + 1), reference(n + 1)]}));
        definitions["60"] = json!({"required": ["b"]});
        check(json!({"$ref": "#/$defs/0", "$defs": definitions}), json!({"a": 1}));
    }
}

#[test]
fn a_long_default_for_many_objects() {
    let item = json!({"properties": {"b": {"default": "x".repeat(10_000)}}, "required": ["b"]});
    check(json!({"properties": {"a": {"items": item}}}), json!({"a": vec![json!({}); 5000]}));
}

#[test]
fn large_patterns() {
    for pattern in [r"\p{L}{1,100}", "((a{999}){999}){999}", r"(?i)[\s\S]", "((){9999}){9999}"] {
        let properties = named(100, |n| json!({"pattern": format!("{pattern}|{n}")}));
        check(json!({"properties": properties}), named(100, |_| json!("a")));
    }
}
