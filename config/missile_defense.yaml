name: missile_defense
goal: Let no missile reach the ground, and harm no friendly craft.
brain: scripted
brain_delay: 0.5      # seconds that the scripted teacher takes
guardrails: [guardrails.py:protect_friends]
bodies:
  - adapter: missile_defense
    name: launcher
    count: 3
