"""Scanner events to OpenAI messages and chunks: policies, whole replies, streams and SSE."""
