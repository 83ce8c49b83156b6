//! Full JSON Schema validation, for tools that say `strict: true`. No reference is ever fetched.

pub use library::Validator;

#[cfg(feature = "strict")]
mod library {
    use crate::event::quoted;

    #[derive(Debug)]
    pub struct Validator(jsonschema::Validator);

    impl Validator {
        /// `None` if the schema is invalid or needs a remote reference.
        pub fn compile(schema: &[u8]) -> Option<Self> {
            jsonschema::validator_for(&serde_json::from_slice(schema).ok()?).ok().map(Self)
        }

        /// The first thing wrong with `arguments`, with its path and without the value.
        pub fn problem(&self, arguments: &[u8]) -> Option<String> {
            let Ok(arguments) = serde_json::from_slice(arguments) else {
                return Some("arguments hold a lone surrogate or a number out of range".to_owned());
            };
            let error = self.0.validate(&arguments).err()?;
            let path = quoted(error.instance_path().as_str().replace('/', ".").as_bytes());
            Some(
                format!("arguments{}: {}", path.trim_matches('"'), error.masked())
                    .replace('\n', " "),
            )
        }
    }
}

/// Without the library no schema compiles, and a strict tool's call gets a notice that says so.
#[cfg(not(feature = "strict"))]
mod library {
    #[derive(Debug)]
    pub enum Validator {}

    impl Validator {
        pub fn compile(_: &[u8]) -> Option<Self> {
            None
        }

        pub fn problem(&self, _: &[u8]) -> Option<String> {
            match *self {}
        }
    }
}
