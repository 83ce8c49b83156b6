//! Bounds the depth of a template's syntax tree, before there is one.
//!
//! minijinja recurses to parse, compile and free the tree. It bounds nested blocks and brackets,
//! but not chains such as `a + b + c`, `a.b.c`, `not not a` or a run of `elif`, where each link is
//! a level too. Its own tokenizer, which does not recurse, is used to count those.

use minijinja::machinery::{Token, tokenize};
use minijinja::syntax::SyntaxConfig;

/// The most operators in a tag, together with the branches that lead to the tag.
const MAX_LEVELS: usize = 256;

pub fn check(source: &str, syntax: SyntaxConfig) -> Result<(), String> {
    // For each open `if`, how many branches led to it.
    let mut open_ifs = Vec::new();
    let (mut branches, mut operators, mut starts_statement) = (0, 0, false);
    // The compiler stops at the same bad token, and reports it.
    for (token, span) in tokenize(source, false, syntax).map_while(Result::ok) {
        match token {
            Token::BlockStart | Token::VariableStart => operators = 0,
            Token::Ident("if") if starts_statement => {
                open_ifs.push(branches);
                branches += 1;
            }
            Token::Ident("elif") if starts_statement => branches += 1,
            Token::Ident("endif") if starts_statement => branches = open_ifs.pop().unwrap_or(0),
            _ => operators += usize::from(is_operator(&token)),
        }
        if branches + operators > MAX_LEVELS {
            let line = span.start_line;
            return Err(format!(
                "it chains more than {MAX_LEVELS} operators and branches (line {line})"
            ));
        }
        starts_statement = matches!(token, Token::BlockStart);
    }
    Ok(())
}

/// Whether a token can add a level to an expression, as an opening bracket does.
fn is_operator(token: &Token) -> bool {
    match token {
        Token::Ident(word) => matches!(*word, "and" | "or" | "not" | "if" | "in" | "is"),
        Token::TemplateData(_) | Token::BlockEnd | Token::VariableEnd => false,
        Token::Str(_) | Token::String(_) => false,
        Token::Int(_) | Token::Int128(_) | Token::Float(_) => false,
        Token::Comma | Token::Colon | Token::Assign => false,
        Token::ParenClose | Token::BracketClose | Token::BraceClose => false,
        _ => true,
    }
}
