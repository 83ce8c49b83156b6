//! Ranks tools by how well they match some words, with BM25.

use std::collections::{HashMap, HashSet};

use bm25::{EmbedderBuilder, Embedding, Scorer, Tokenizer};
use rust_stemmers::{Algorithm, Stemmer};

use super::{Offered, Toolset};
use crate::json::Value;

/// Scoring a tool takes time for each word of the query, so their number is bounded.
const MAX_QUERY_WORDS: usize = 256;
/// A long description says what its tool is for at the start, and then mentions other tools.
const MAX_DESCRIPTION_BYTES: usize = 400;
/// The same goes for the description of a parameter.
const MAX_MEANING_BYTES: usize = 80;
/// How many times a word of the name counts.
const NAME_WEIGHT: usize = 2;
/// BM25 judges a text's length against this many words.
const USUAL_LENGTH: f32 = 40.0;
/// A word such as "the" is not searched for. It is short, and in no tool's name, but it is in the
/// text of more than a few tools, and of more than one in ten.
const MAX_SHORT_WORD: usize = 4;
const FEW_TOOLS: usize = 8;
const COMMON_IN_ONE_OF: usize = 10;

/// The stemmed words of one tool. Stemming is most of a search's work, so it is done only once.
#[derive(Debug)]
pub struct IndexedTool {
    text: Embedding<u64>,
    name: Embedding<u64>,
}

impl Toolset {
    /// The tools that share a word with `query`, the best match first. Ties keep their order.
    pub fn search(&self, query: &str) -> Vec<Offered<'_>> {
        let embedder = EmbedderBuilder::<u64, Words>::with_avgdl(USUAL_LENGTH).build();
        let embed = |text: &[u8]| embedder.embed(&String::from_utf8_lossy(text));
        let index = self.search_index.get_or_init(|| {
            let indexed = |tool: Offered<'_>| IndexedTool {
                text: embed(&tool.searched_text()),
                name: embed(tool.name),
            };
            self.iter().map(indexed).collect()
        });
        let words = query.split(|letter: char| !letter.is_alphanumeric());
        let long: Vec<_> = words.filter(|word| word.len() > MAX_SHORT_WORD).collect();
        let mut telling: HashSet<u64> =
            embedder.embed(&long.join(" ")).indices().copied().collect();
        let (mut query, mut wanted) = (embedder.embed(query), HashSet::new());
        query.0.retain(|word| wanted.len() < MAX_QUERY_WORDS && wanted.insert(word.index));
        let mut scorer = Scorer::<usize, u64>::new();
        let mut tools_with = HashMap::<u64, usize>::new();
        for (position, tool) in index.iter().enumerate() {
            let shared = tool.text.iter().filter(|word| wanted.contains(&word.index));
            let text = Embedding(shared.cloned().collect());
            for word in text.indices().collect::<HashSet<_>>() {
                *tools_with.entry(*word).or_default() += 1;
            }
            if !text.is_empty() {
                telling.extend(tool.name.indices());
            }
            scorer.upsert(&position, text);
        }
        let most_tools = FEW_TOOLS.max(self.tools.len() / COMMON_IN_ONE_OF);
        let is_rare = |word: u64| tools_with.get(&word).is_some_and(|&count| count <= most_tools);
        query.0.retain(|word| telling.contains(&word.index) || is_rare(word.index));
        let mut found = scorer.matches(&query);
        found.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.id.cmp(&b.id)));
        found.iter().map(|one| self.offer(&self.tools[one.id])).collect()
    }
}

impl Offered<'_> {
    fn searched_text(self) -> Vec<u8> {
        let description = self.description().unwrap_or_default();
        let mut parts = vec![self.name; NAME_WEIGHT];
        parts.push(&description[..description.len().min(MAX_DESCRIPTION_BYTES)]);
        let properties = self.parameters().and_then(|schema| schema.get("properties"));
        let mut text = parts.join(&b' ');
        for (key, schema) in properties.into_iter().flat_map(Value::members) {
            let meaning = schema.get("description").and_then(Value::text).unwrap_or_default();
            let meaning = &meaning[..meaning.len().min(MAX_MEANING_BYTES)];
            text.extend([b" ", key, b" ", meaning].concat());
        }
        text
    }
}

/// Splits prose and identifiers alike: `listOpenIssues` and "open issue list" have the same words.
struct Words(Stemmer);

impl Default for Words {
    fn default() -> Self {
        Self(Stemmer::create(Algorithm::English))
    }
}

impl Tokenizer for Words {
    fn tokenize(&self, text: &str) -> Vec<String> {
        let (mut words, mut word, mut last) = (Vec::new(), String::new(), ' ');
        for next in text.chars().chain([' ']) {
            let is_joined = is_spelled(next) && !(last.is_lowercase() && next.is_uppercase());
            if !is_joined && !word.is_empty() {
                words.push(self.0.stem(&word).into_owned());
                word.clear();
            }
            if is_spelled(next) {
                word.extend(next.to_lowercase());
            } else if is_unspaced(last) && is_unspaced(next) {
                words.push([last, next].iter().collect());
            }
            last = next;
        }
        words
    }
}

fn is_spelled(letter: char) -> bool {
    letter.is_alphanumeric() && !is_unspaced(letter)
}

/// Thai, Chinese and Japanese do not space their words, nor Korean its endings. Each pair of
/// neighbouring letters stands for a word.
fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{E00}'..='\u{EFF}' | '\u{3040}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7AF}')
}
