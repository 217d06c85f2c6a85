name: ant
goal: Reach as many waypoints as possible, without touching a pillar or flipping over.
brain: scripted
brain_delay: 0.5      # seconds that the scripted teacher takes
bodies:
  - adapter: ant
    while_waiting: best_guess
