name: cartpole
goal: Keep the pole upright and the cart near the centre.
brain: scripted       # or ollama:MODEL, openai:MODEL, anthropic:MODEL, bedrock:MODEL, together:MODEL
brain_delay: 0.5      # seconds that the scripted teacher takes
bodies:
  - adapter: cartpole
    while_waiting: best_guess
