"""langchain-openai on a model without tools: python langchain_loop.py BASE_URL MODEL"""

import os
import sys

from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from openai import DefaultHttpxClient
from pydantic import BaseModel

import tooladapter


class Forecast(BaseModel):
    city: str
    celsius: int


@tool
def get_weather(city: str) -> str:
    """The weather in a city now."""
    return f"{city}: 21 °C and sunny"


base_url, model = sys.argv[1:]
llm = ChatOpenAI(
    model=model,
    base_url=base_url,
    api_key=os.getenv("API_KEY", "unused"),
    # For `ainvoke`, give `http_async_client` a wrapped `DefaultAsyncHttpxClient` too.
    http_client=tooladapter.wrap_http_client(DefaultHttpxClient()),
)

messages = [HumanMessage("What is the weather in Lisbon?")]
while (reply := llm.bind_tools([get_weather]).invoke(messages)).tool_calls:
    messages += [reply, *map(get_weather.invoke, reply.tool_calls)]
print(llm.with_structured_output(Forecast).invoke(messages))
