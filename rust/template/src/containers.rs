//! Passes each expression that can build a container through a filter of [`crate::nesting`].
//!
//! A value is thus checked where it is made, however it is then bound, passed or compared.

use minijinja::Error;
use minijinja::machinery::ast::{BinOpKind, Call, CallArg, Expr, Macro, Set, Spanned, Stmt};
use minijinja::machinery::parse;
use minijinja::syntax::SyntaxConfig;

use crate::NAME;
use crate::nesting::{FOR_ATTRIBUTE, FOR_CONTAINER, FOR_SLICE};

/// Filters that give a scalar, or no more than they were given. Checking what they give would walk
/// the whole conversation each time that a template searches it.
#[rustfmt::skip]
const BUILD_NOTHING: [&str; 13] = [
    "default", "first", "last", "length", "list", "reject", "rejectattr", "safe", "select",
    "selectattr", "string", "tojson", "trim",
];

/// `source` with the filters written in. Its depth must have been checked, since this recurses.
pub fn checked(source: &str, syntax: SyntaxConfig) -> Result<String, Error> {
    let mut rewriter = Rewriter { source, insertions: Vec::new() };
    rewriter.statement(&parse(source, NAME, syntax)?);
    // The sort is stable, so of two expressions that end together, the inner is closed first.
    rewriter.insertions.sort_by_key(|&(offset, _)| offset);
    let (mut out, mut copied) = (String::new(), 0);
    for (offset, text) in rewriter.insertions {
        out.extend([&source[copied..offset], &text]);
        copied = offset;
    }
    Ok(out + &source[copied..])
}

struct Rewriter<'source> {
    source: &'source str,
    insertions: Vec<(usize, String)>,
}

impl Rewriter<'_> {
    fn statement(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Template(it) => self.block([], &it.children),
            Stmt::EmitExpr(it) => self.expression(&it.expr),
            Stmt::ForLoop(it) => {
                self.block([&it.iter].into_iter().chain(&it.filter_expr), &it.body);
                self.block([], &it.else_body);
            }
            Stmt::IfCond(it) => {
                self.block([&it.expr], &it.true_body);
                self.block([], &it.false_body);
            }
            Stmt::WithBlock(it) => self.block(it.assignments.iter().map(|it| &it.1), &it.body),
            Stmt::Set(it) => self.assignment(it),
            Stmt::SetBlock(it) => {
                self.block(&it.filter, &it.body);
                // Its filters may give a container, and its target may be an attribute.
                if let Some(filter) = &it.filter {
                    self.append(end(filter), FOR_ATTRIBUTE);
                }
            }
            Stmt::AutoEscape(it) => self.block([&it.enabled], &it.body),
            Stmt::FilterBlock(it) => self.block([&it.filter], &it.body),
            Stmt::Macro(it) => self.definition(it),
            Stmt::CallBlock(it) => {
                self.call(&it.call);
                self.definition(&it.macro_decl);
            }
            Stmt::Do(it) => self.call(&it.call),
            Stmt::EmitRaw(_) | Stmt::Continue(_) | Stmt::Break(_) => {}
        }
    }

    fn block<'a>(&mut self, head: impl IntoIterator<Item = &'a Expr<'a>>, body: &[Stmt]) {
        head.into_iter().for_each(|it| self.expression(it));
        body.iter().for_each(|it| self.statement(it));
    }

    fn definition(&mut self, definition: &Macro) {
        self.block(&definition.defaults, &definition.body);
    }

    fn assignment(&mut self, set: &Spanned<Set>) {
        let (start, end) = (set.span().start_offset as usize, set.span().end_offset as usize);
        let target = self.source[start..end].split('=').next().unwrap_or_default();
        let filter = match set.expr {
            _ if target.contains('.') => FOR_ATTRIBUTE,
            // It may have no brackets, and then its span is not to be trusted.
            Expr::Tuple(_) => FOR_CONTAINER,
            _ => return self.expression(&set.expr),
        };
        self.operands(&set.expr);
        self.enclose(start + target.len() + 1, end);
        self.append(end, filter);
    }

    fn expression(&mut self, expression: &Expr) {
        self.operands(expression);
        let Some(filter) = filter_for(expression) else { return };
        if let Expr::Filter(_) = expression {
            return self.append(end(expression), filter);
        }
        // A filter binds more tightly than an operator, and less tightly than `.` or `[`.
        if let Expr::BinOp(_) = expression {
            self.enclose(start(expression), end(expression));
        }
        self.append(end(expression), filter);
        self.enclose(start(expression), end(expression));
    }

    fn operands(&mut self, expression: &Expr) {
        match expression {
            Expr::Var(_) | Expr::Const(_) => {}
            Expr::UnaryOp(it) => self.expression(&it.expr),
            Expr::BinOp(it) => {
                // A sum of many terms is checked once.
                self.part(&it.left, is_sum(expression) && is_sum(&it.left));
                self.expression(&it.right);
            }
            Expr::Compare(it) => {
                self.block([&it.expr].into_iter().chain(it.ops.iter().map(|it| &it.expr)), &[]);
            }
            Expr::IfExpr(it) => {
                self.block([&it.true_expr, &it.test_expr].into_iter().chain(&it.false_expr), &[]);
            }
            Expr::Filter(it) => self.block(it.expr.iter().chain(it.args.iter().map(value)), &[]),
            Expr::Test(it) => {
                self.expression(&it.expr);
                for argument in it.args.iter().map(value) {
                    self.expression(argument);
                    // In `a is in [b][0]`, a bracket round `[b]` would pass for the test's own.
                    if receiver(argument).is_some() {
                        self.enclose(start(argument), end(argument));
                    }
                }
            }
            Expr::GetAttr(it) => self.receiver(&it.expr),
            Expr::GetItem(it) => {
                self.receiver(&it.expr);
                self.expression(&it.subscript_expr);
            }
            Expr::Slice(it) => {
                self.part(&it.expr, matches!(it.expr, Expr::Slice(_)));
                self.block([&it.start, &it.stop, &it.step].into_iter().flatten(), &[]);
            }
            Expr::Call(it) => self.call(it),
            Expr::List(it) => self.items(&it.items),
            Expr::Tuple(it) => self.items(&it.items),
            Expr::Map(it) => {
                self.items(&it.keys);
                self.items(&it.values);
            }
        }
    }

    fn call(&mut self, call: &Call) {
        self.receiver(&call.expr);
        self.block(call.args.iter().map(value), &[]);
    }

    /// Of a chain such as `a.b().c()`, only the end is kept, so only that is checked.
    fn receiver(&mut self, expression: &Expr) {
        self.part(expression, receiver(expression).is_some());
    }

    /// A literal in a literal is checked with it.
    fn items(&mut self, items: &[Expr]) {
        for item in items {
            self.part(item, matches!(item, Expr::List(_) | Expr::Tuple(_) | Expr::Map(_)));
        }
    }

    fn part(&mut self, part: &Expr, is_checked_with_whole: bool) {
        if is_checked_with_whole { self.operands(part) } else { self.expression(part) }
    }

    fn enclose(&mut self, start: usize, end: usize) {
        self.insertions.extend([(start, "(".to_owned()), (end, ")".to_owned())]);
    }

    fn append(&mut self, end: usize, filter: &str) {
        self.insertions.push((end, format!("|{filter} ")));
    }
}

/// The filter that the value of an expression must pass, if any.
fn filter_for(expression: &Expr) -> Option<&'static str> {
    let can_build = match expression {
        Expr::Slice(_) => return Some(FOR_SLICE),
        Expr::List(it) => it.as_const().is_none(),
        Expr::Tuple(_) | Expr::Map(_) | Expr::Call(_) => true,
        Expr::BinOp(it) if matches!(it.op, BinOpKind::Mul) => true,
        Expr::BinOp(_) => is_sum(expression) && !is_scalar(expression),
        Expr::Filter(it) => !BUILD_NOTHING.contains(&it.name),
        _ => false,
    };
    can_build.then_some(FOR_CONTAINER)
}

fn is_sum(expression: &Expr) -> bool {
    matches!(expression, Expr::BinOp(it) if matches!(it.op, BinOpKind::Add))
}

/// Whether an expression is a literal text or number, or a sum with one, which is no container.
fn is_scalar(expression: &Expr) -> bool {
    match expression {
        Expr::BinOp(it) if is_sum(expression) => is_scalar(&it.right) || is_scalar(&it.left),
        _ => matches!(expression, Expr::Const(_)),
    }
}

/// The `a` of `a.b`, `a[b]`, `a[b:]` or `a(b)`.
fn receiver<'a>(expression: &'a Expr<'a>) -> Option<&'a Expr<'a>> {
    match expression {
        Expr::GetAttr(it) => Some(&it.expr),
        Expr::GetItem(it) => Some(&it.expr),
        Expr::Slice(it) => Some(&it.expr),
        Expr::Call(it) => Some(&it.expr),
        _ => None,
    }
}

/// In a chain such as `(a).b()`, only the span of the first link starts where the chain does.
fn start(expression: &Expr) -> usize {
    let own = expression.span().start_offset as usize;
    let link = receiver(expression).filter(|it| receiver(it).is_some());
    link.map_or(own, |link| own.min(start(link)))
}

fn end(expression: &Expr) -> usize {
    expression.span().end_offset as usize
}

fn value<'a>(argument: &'a CallArg<'a>) -> &'a Expr<'a> {
    let (CallArg::Pos(value)
    | CallArg::Kwarg(_, value)
    | CallArg::PosSplat(value)
    | CallArg::KwargSplat(value)) = argument;
    value
}
