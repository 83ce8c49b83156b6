//! Estimates what a text costs in tokens, with no tokenizer, and errs on the high side.
//!
//! Tokenizers first cut text into words, numbers and runs of punctuation, and no token spans two
//! of those. So each run costs at least one token, and a long one costs by its length.

/// Costs are in these parts of a token.
const PARTS: usize = 12;

#[derive(Clone, Copy, PartialEq)]
enum Run {
    Word,
    Punctuation,
    Space,
    Other,
}

pub fn estimate_tokens(text: &str) -> usize {
    let (mut total, mut cost, mut run, mut last) = (0, 0, Run::Other, ' ');
    for next in text.chars() {
        let (kind, parts) = cost_of(next);
        if kind != run || (last.is_ascii_lowercase() && next.is_ascii_uppercase()) {
            total += cost_of_run(run, cost, last);
            (run, cost) = (kind, 0);
        }
        (cost, last) = (cost + parts, next);
    }
    (total + cost_of_run(run, cost, last)).div_ceil(PARTS)
}

fn cost_of(character: char) -> (Run, usize) {
    match character {
        'a'..='z' => (Run::Word, 3),
        'A'..='Z' => (Run::Word, 5),
        ' ' => (Run::Space, 1),
        // Many tokenizers have a token for each digit.
        '0'..='9' => (Run::Other, PARTS),
        '\0'..='\x7F' => (Run::Punctuation, 5),
        // An accent cuts its word into pieces.
        '\u{80}'..='\u{36F}' => (Run::Other, PARTS),
        // Greek, Cyrillic and Arabic.
        '\u{370}'..='\u{52F}' | '\u{600}'..='\u{6FF}' => (Run::Other, 7),
        // Devanagari, Thai, general punctuation, Chinese, Japanese and Korean.
        '\u{900}'..='\u{97F}'
        | '\u{E00}'..='\u{E7F}'
        | '\u{2000}'..='\u{206F}'
        | '\u{3000}'..='\u{9FFF}'
        | '\u{AC00}'..='\u{D7AF}'
        | '\u{FF00}'..='\u{FFEF}' => (Run::Other, 14),
        // Anything else may take a token for each byte.
        _ => (Run::Other, PARTS * character.len_utf8()),
    }
}

fn cost_of_run(run: Run, cost: usize, last: char) -> usize {
    let is_one = cost == cost_of(last).1;
    match run {
        Run::Other => cost,
        // These join the word that follows, the second only as a rule.
        Run::Space if is_one => 0,
        Run::Punctuation if is_one && last == '_' => cost,
        _ => cost.max(PARTS),
    }
}
