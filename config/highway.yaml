name: highway
goal: Get each car as far as possible through dense traffic, without a collision.
brain: scripted
brain_delay: 0.5      # seconds that the scripted teacher takes
max_calls: 5          # so that no car queues for the brain
world_settings: {lanes: 10, cars: 150, slowest: 13, obstacles: 0, pedestrians: 0, ambulance_every: 0}
bodies:
  - adapter: car
    count: 5
    while_waiting: best_guess
