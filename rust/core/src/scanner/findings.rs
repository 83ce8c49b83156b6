//! What a candidate has found, on its way to being reported.

use std::ops::Range;

use crate::bodies::Verdict;
use crate::event::Layout;
use crate::repair::Repairs;

pub struct Item {
    pub span: Range<usize>,
    /// `span`, with the wrappers that hold nothing else.
    pub extent: Range<usize>,
    pub verdict: Verdict,
    pub layout: Layout,
}

impl Item {
    pub fn new(span: Range<usize>, verdict: Verdict, layout: Layout) -> Self {
        Self { extent: span.clone(), span, verdict, layout }
    }
}

/// What has been found since the last handover.
#[derive(Default)]
pub struct Findings {
    pub items: Vec<Item>,
    /// An earlier part of this markup was handed over.
    pub continues: bool,
    /// Those of the wrappers, as opposed to any one call's.
    pub repairs: Repairs,
    pub section_closed: bool,
    /// A call has failed whose end nothing marks.
    pub is_endless: bool,
    /// A marked call was taken for an example, though it may be the first step of several.
    pub may_be_step: bool,
}

impl Findings {
    pub fn has_call(&self) -> bool {
        self.items.iter().rev().any(|item| matches!(item.verdict, Verdict::Call(_)))
    }

    pub fn ends_in_call(&self) -> bool {
        matches!(self.items.last(), Some(Item { verdict: Verdict::Call(_), .. }))
    }

    /// Whether the last item is a name that arguments might yet follow.
    pub fn ends_in_name(&self) -> bool {
        matches!(self.items.last(), Some(Item { verdict: Verdict::Call(call), .. }) if call.is_only_a_name)
    }

    /// Records that no arguments follow the last item.
    pub fn seal(&mut self) {
        if let Some(Item { verdict: Verdict::Call(call), .. }) = self.items.last_mut() {
            call.is_only_a_name = false;
        }
    }

    pub fn push(&mut self, item: Item) {
        // A name alone does not count if what follows it could have been its arguments.
        if self.ends_in_name()
            && !matches!(item.verdict, Verdict::Call(_) | Verdict::Rejected { name: Some(_), .. })
        {
            let name = self.items.pop().expect("the last item is a name");
            let verdict = match item.verdict {
                Verdict::Cut => Verdict::Cut,
                broken @ Verdict::Broken(_) => broken,
                _ => Verdict::two_readings(),
            };
            return self.items.push(Item::new(
                name.span.start..item.span.end,
                verdict,
                item.layout,
            ));
        }
        self.items.push(item);
    }

    /// Counts `markup` as part of the last item, if it holds no other and no list of calls.
    pub fn extend_last(&mut self, markup: Range<usize>) {
        let mut inside = self.items.iter_mut().rev().take_while(|it| it.span.start >= markup.start);
        if let (Some(item), None, false) = (inside.next(), inside.next(), self.section_closed) {
            item.extent = markup;
        }
    }

    /// Turns the calls that begin at or after `start` into text, for this `reason`.
    pub fn doubt_from(&mut self, start: usize, reason: &'static str) {
        let from = self.items.partition_point(|item| item.span.start < start);
        let calls =
            self.items[from..].iter_mut().filter(|item| matches!(item.verdict, Verdict::Call(_)));
        calls.for_each(|item| item.verdict = Verdict::Doubtful(reason));
    }

    pub fn drop_from(&mut self, start: usize) {
        self.items.truncate(self.items.partition_point(|item| item.span.start < start));
    }
}
