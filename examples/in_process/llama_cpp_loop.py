"""A tool loop on a model in this process: `python llama_cpp_loop.py MODEL.gguf`."""

import json
import sys
from pathlib import Path

from llama_cpp import Llama

from tooladapter import Adapter

WEATHER = {
    "name": "get_weather",
    "description": "The current weather in a city.",
    "parameters": {"properties": {"city": {"type": "string"}}, "required": ["city"]},
}


def get_weather(city: str) -> str:
    return f"It is 19 degrees and sunny in {city}."


path = Path(sys.argv[1])
llama = Llama(str(path), n_ctx=2048, verbose=False)
complete = Adapter().wrap_callable(llama.create_chat_completion)

messages = [{"role": "user", "content": "What is the weather in Lisbon?"}]
tools = [{"type": "function", "function": WEATHER}]
for _ in range(4):
    # The model's name chooses its profile.
    reply = complete(model=path.stem, messages=messages, tools=tools, temperature=0, max_tokens=100)
    message = reply["choices"][0]["message"]
    messages.append(message)
    if not message.get("tool_calls"):
        print(message["content"])
        break
    for call in message["tool_calls"]:
        print(call["function"]["name"], call["function"]["arguments"])
        result = get_weather(**json.loads(call["function"]["arguments"]))
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
