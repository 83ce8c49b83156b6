"""pydantic-ai on a model without tools: python pydantic_ai_loop.py BASE_URL MODEL"""

import os
import sys

from openai import AsyncOpenAI
from pydantic import BaseModel
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIResponsesModel
from pydantic_ai.providers.openai import OpenAIProvider

import tooladapter


class Forecast(BaseModel):
    city: str
    celsius: int


def get_weather(city: str) -> str:
    """The weather in a city now."""
    return f"{city}: 21 °C and sunny"


base_url, model = sys.argv[1:]
client = tooladapter.wrap(AsyncOpenAI(base_url=base_url, api_key=os.getenv("API_KEY", "unused")))

agent = Agent(
    OpenAIResponsesModel(model, provider=OpenAIProvider(openai_client=client)),
    tools=[get_weather],
    output_type=Forecast,
)
print(agent.run_sync("What is the weather in Lisbon?").output)
