#![no_main]

#[path = "../../core/tests/oracles/schema.rs"]
mod oracle;

libfuzzer_sys::fuzz_target!(|input: &[u8]| oracle::check_schema(input));
