name: starter
goal: Keep moving around the room, and touch nothing.
brain: scripted  # teacher.py; or ollama:MODEL, openai:MODEL, anthropic:MODEL, bedrock:MODEL, together:MODEL
memory: memory.db
bodies:
  - adapter: .
