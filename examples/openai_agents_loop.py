"""openai-agents on a model without tools: python openai_agents_loop.py BASE_URL MODEL"""

import os
import sys

from agents import Agent, OpenAIResponsesModel, Runner, function_tool, set_tracing_disabled
from openai import AsyncOpenAI
from pydantic import BaseModel

import tooladapter


class Forecast(BaseModel):
    city: str
    celsius: int


@function_tool
def get_weather(city: str) -> str:
    """The weather in a city now."""
    return f"{city}: 21 °C and sunny"


base_url, model = sys.argv[1:]
client = tooladapter.wrap(AsyncOpenAI(base_url=base_url, api_key=os.getenv("API_KEY", "unused")))

set_tracing_disabled(True)  # Traces would go to OpenAI.
agent = Agent(
    name="Forecaster",
    model=OpenAIResponsesModel(model, client),
    tools=[get_weather],
    output_type=Forecast,
)
print(Runner.run_sync(agent, "What is the weather in Lisbon?").final_output)
