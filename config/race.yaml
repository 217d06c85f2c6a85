name: race
goal: Reach the end of the lane as soon as possible, without a collision.
brain: scripted
brain_delay: 1.3      # seconds that the scripted teacher takes
bodies:
  - adapter: race
    name: plexa
  - adapter: race
    name: naive
    bypass_cache: true   # asks the brain at every obstacle
