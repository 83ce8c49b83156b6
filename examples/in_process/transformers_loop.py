"""A tool loop on a transformers model in this process: `python transformers_loop.py [MODEL]`."""

import json
import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, StoppingCriteria

from tooladapter import Adapter

WEATHER = {
    "name": "get_weather",
    "description": "The current weather in a city.",
    "parameters": {"properties": {"city": {"type": "string"}}, "required": ["city"]},
}
TOOLS = [{"type": "function", "function": WEATHER}]
MAX_NEW_TOKENS = 100


def get_weather(city: str) -> str:
    return f"It is 19 degrees and sunny in {city}."


def worked_example(city: str) -> list[dict]:
    """A model of 135 million parameters makes no call unless it has been shown some."""
    function = {"name": "get_weather", "arguments": json.dumps({"city": city})}
    weather = f"It is {len(city)} degrees and raining in {city}."
    return [
        {"role": "user", "content": f"What is the weather in {city}?"},
        {
            "role": "assistant",
            "tool_calls": [{"id": city, "type": "function", "function": function}],
        },
        {"role": "tool", "tool_call_id": city, "content": weather},
        {"role": "assistant", "content": weather},
    ]


class StopWhenDropped(StoppingCriteria):
    """Feeds the new text to a parser, and ends generation once it would drop the rest."""

    def __init__(self, parser, tokenizer, prompt_length):
        self.parser, self.tokenizer, self.start, self.fed = parser, tokenizer, prompt_length, 0

    def __call__(self, input_ids, scores, **_):
        # Special tokens are kept, since some models mark their calls with them.
        text = self.tokenizer.decode(input_ids[0, self.start :])
        # A token may end inside a character, which the next one completes.
        text = text.rstrip("\N{REPLACEMENT CHARACTER}")
        self.parser.feed(text[self.fed :])
        self.fed = len(text)
        return torch.tensor([self.parser.should_stop], device=input_ids.device)


class Agent:
    def __init__(self, name):
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        # As in tokenizer_config.json: the template, and the tokens that it may name.
        config = {
            "chat_template": self.tokenizer.chat_template,
            **self.tokenizer.special_tokens_map,
        }
        self.adapter = Adapter(chat_template=json.dumps(config), starts_in_reasoning=False)

    def reply(self, messages):
        prompt = self.adapter.build_prompt(messages, TOOLS)
        # The template has already written any token that begins a text.
        inputs = self.tokenizer(prompt, add_special_tokens=False, return_tensors="pt")
        length = inputs["input_ids"].shape[1]
        parser = self.adapter.stream_parser(TOOLS)
        new = self.model.generate(
            **inputs,
            do_sample=False,
            max_new_tokens=MAX_NEW_TOKENS,
            stop_strings=self.adapter.stop_strings,
            tokenizer=self.tokenizer,
            stopping_criteria=[StopWhenDropped(parser, self.tokenizer, length)],
        )[0, length:]
        text = self.tokenizer.decode(new)
        for stop in (self.tokenizer.eos_token, *self.adapter.stop_strings):
            text = text.partition(stop)[0]
        return self.adapter.parse(text, TOOLS, truncated=len(new) == MAX_NEW_TOKENS)

    def run(self, question):
        """The conversation, from the question to the answer."""
        examples = worked_example("Oslo") + worked_example("Nairobi")
        messages = [{"role": "user", "content": question}]
        for _ in range(4):
            turn = self.reply(examples + messages)
            messages.append(turn.to_openai_message())
            if not turn.tool_calls:
                break
            for call in turn.tool_calls:
                result = get_weather(**json.loads(call.arguments))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        return messages


if __name__ == "__main__":
    agent = Agent(sys.argv[1] if sys.argv[1:] else "HuggingFaceTB/SmolLM2-135M-Instruct")
    for message in agent.run("What is the weather in Lisbon?"):
        print(message)
