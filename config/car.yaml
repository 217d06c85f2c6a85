name: car
goal: Get as far as possible without a collision, and give way to pedestrians and ambulances.
brain: scripted
brain_delay: 0.5      # seconds that the scripted teacher takes
bodies:
  - adapter: car
    while_waiting: best_guess
