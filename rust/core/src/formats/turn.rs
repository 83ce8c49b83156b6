//! The markers that many families share: thinking, the final answer, and the end of a turn.

use super::deepseek::DSML_CALLS;
use super::invoke::VENDOR_TAG;
use super::{Block, Channel, Effect, Marker};
use crate::pattern::Pattern;
use crate::pattern::Step::*;

pub static THINK: Marker = Marker {
    open: &[Is("<think>")],
    effect: Effect::Opens(Block { channel: Channel::Reasoning, close: &[Is("</think>")] }),
};

const ANY_THINK_CLOSER: Pattern = &[OneOf(&[
    &[Is("</think>")],
    &[Is("[/THINK]")],
    &[Is("<channel|>")],
    &[Is("<|close|>think<|sep|>")],
])];

pub static PREOPENED_THOUGHT: Block = Block {
    channel: Channel::Reasoning,
    // Kimi K3 may go straight to its response.
    close: &[OneOf(&[ANY_THINK_CLOSER, &[Before(&[Is("<|open|>response<|sep|>")])]])],
};

pub static LONE_THINK_CLOSER: Marker =
    Marker { open: ANY_THINK_CLOSER, effect: Effect::ClosesThought };

pub static FINAL_ANSWER: Marker = Marker {
    open: &[Is("<final_answer>")],
    effect: Effect::Opens(Block { channel: Channel::Answer, close: &[Is("</final_answer>")] }),
};

pub static LONE_CALL_CLOSER: Marker = Marker {
    open: &[OneOf(&[
        &[Is("</tool_call>")],
        &[Is("</tool_calls>")],
        &[Is("</tools>")],
        &[Is("</function_calls>")],
        &[Is("</"), VENDOR_TAG],
        &[Is("</｜DSML｜"), DSML_CALLS],
        &[Is("<｜tool▁calls▁end｜>")],
        &[Is("<|tool_calls_section_end|>")],
        &[Is("<|close|>tools<|sep|>")],
        &[Is("<|python_end|>")],
        &[Is("<|tool_call_end|>")],
    ])],
    effect: Effect::ClosesCall,
};

pub static STRAY_CALL_CLOSER: Marker =
    Marker { open: &[Is("</tool_call>")], effect: Effect::ClosesNothing };

pub static END_OF_TURN: Marker = Marker {
    open: &[OneOf(&[
        &[Is("<|call|>")],
        &[Is("<|end|>")],
        &[Is("<|return|>")],
        &[Is("<|im_end|>")],
        &[Is("<|endoftext|>")],
        &[Is("<|eom_id|>")],
        &[Is("<|eot_id|>")],
        &[Is("<|eom|>")],
        &[Is("<|eot|>")],
        &[Is("<｜end▁of▁sentence｜>")],
        &[Is("<end_of_turn>")],
        &[Is("<turn|>")],
        &[Is("</s>")],
    ])],
    effect: Effect::EndsCall,
};

pub static RESULT_TAG: Marker = Marker {
    open: &[OneOf(&[
        &[
            Is("<"),
            OneOf(&[&[Is("tool_")], &[Is("function_")]]),
            OneOf(&[&[Is("response")], &[Is("result")], &[Is("output")]]),
            Maybe(&[Is("s")]),
            OneOf(&[&[Is(">")], &[Is(" ")]]),
        ],
        &[Is("<observation>")],
        &[Is("<|observation|>")],
        &[Is("<|tool_response>")],
        &[Is("<｜tool▁output")],
        &[Is("<|start|>functions.")],
        &[Is("<|start_header_id|>ipython")],
        &[Is("<|im_start|>"), OneOf(&[&[Is("user")], &[Is("tool")]])],
        &[Is("[TOOL_RESULTS]")],
    ])],
    effect: Effect::InventsResult { own_line: false },
};

pub static RESULT_LABEL: Marker = Marker {
    open: &[OneOf(&[
        &[Is("Observation:")],
        &[Is("**Observation"), OneOf(&[&[Is(":**")], &[Is("**:")]])],
        &[
            Is("Tool "),
            OneOf(&[&[Caseless("result:")], &[Caseless("response:")], &[Caseless("output:")]]),
        ],
        &[Ticks(3), OneOf(&[&[Is("tool_output")], &[Is("tool_result")], &[Is("tool_response")]])],
    ])],
    effect: Effect::InventsResult { own_line: true },
};
